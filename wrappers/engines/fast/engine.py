"""A batch of fast consoles behind the Engine protocol."""

import sys
import threading
from collections.abc import Callable
from functools import cache

import numpy as np
from numba import njit
from numba.core import event

from wrappers.actions import LEFT, RIGHT, START, A, B
from wrappers.engines.fast.caching import fingerprint
from wrappers.engines.fast.console import CYCLES_PER_FRAME, make_cartridge, power_on, run_frame
from wrappers.engines.fast.scenes import play_frame
from wrappers.engines.fast.state import CONSOLE, SCREEN
from wrappers.engines.fast.translate import translate
from wrappers.errors import InputError
from wrappers.game import memory
from wrappers.game.cartridges import Cartridge
from wrappers.game.stages import ALL_STAGES, LOST_STAGES, Stage

RAW, STAGE, WHOLE_GAME = range(3)  # which of the stock environment's rules apply
LONGEST_BOOT = 2000  # frames
TRIAL_MOVES = 100
_compiling = threading.Lock()


@cache
def _kernel() -> Callable[..., None]:
    version = fingerprint()

    @njit(cache=True, nogil=True)
    def advance(
        states: np.ndarray, spares: np.ndarray, screens: np.ndarray, cartridges: np.ndarray,
        consoles: np.ndarray, buttons: np.ndarray, ends: np.ndarray, rules: int, draw: bool,
    ) -> int:  # fmt: skip
        for index in consoles:
            console, screen, cartridge = states[index], screens[index], cartridges[0]
            spares[index] = console
            frames, frame, end = buttons.shape[1], 0, 0
            while frame < frames:
                screen.drawing = draw and frame == frames - 1
                pressed = np.int64(buttons[index, frame])
                if rules == RAW:
                    run_frame(console, cartridge, screen, pressed)
                else:
                    end = play_frame(console, cartridge, screen, pressed, rules == WHOLE_GAME)
                frame += 1
                if end and frame < frames:
                    if not draw:
                        break
                    # The episode ended on a frame that was not drawn: go back and draw it.
                    states[index] = spares[index]
                    frames, frame = frame, 0
            ends[index] = end
        return version

    return advance


class _CompileNotice(event.Listener):
    """Numba calls this only when it really compiles, and not when it reads its cache."""

    def __init__(self) -> None:
        self._given = False

    def on_start(self, event: object = None) -> None:
        if not self._given:
            print("Compiling the emulator. This happens once.", file=sys.stderr)
        self._given = True

    def on_end(self, event: object) -> None:
        pass


def load_engine(consoles: int, cartridge: Cartridge, whole_game: bool) -> "FastEngine":
    with _compiling:
        return FastEngine(consoles, cartridge, _translated(cartridge)[0], whole_game)


@cache
def _translated(cartridge: Cartridge) -> tuple[np.ndarray, object]:
    """The cartridge as the emulator reads it, and the compiled code that it points to."""
    record = make_cartridge(cartridge.program, cartridge.tiles)
    stages = LOST_STAGES if cartridge.lost_levels else ALL_STAGES
    engine, notice = FastEngine(len(stages), cartridge, record, whole_game=False), _CompileNotice()

    def measure_heat() -> np.ndarray:
        """Run and jump at random through the beginning of every stage."""
        notice.on_start()
        for index, stage in enumerate(stages):
            engine.boot(index, stage)
        starts, ends, random = engine.state.copy(), np.zeros(len(stages), np.int8), np.random.default_rng(0)
        for _ in range(TRIAL_MOVES):
            buttons = random.choice(
                np.array([RIGHT | B, RIGHT | B | A, LEFT], np.uint8), (len(stages), 1), p=(0.4, 0.5, 0.1)
            )
            engine.advance(np.arange(len(stages)), buttons.repeat(16, axis=1), ends, draw=False)
            engine.state[ends != 0] = starts[ends != 0]
        return record["heat"][0]

    with event.install_listener("numba:compile", notice):
        engine.boot(0, stages[0])  # which also proves that this is the game
    code = translate(record["decoded"][0], measure_heat)
    record["translation"] = code.address
    return record, code


class FastEngine:
    def __init__(self, consoles: int, cartridge: Cartridge, record: np.ndarray, whole_game: bool) -> None:
        self._cartridge, self._record, self._advance = cartridge, record, _kernel()
        self._rules = WHOLE_GAME if whole_game else STAGE
        self._screens = np.zeros(consoles, SCREEN)
        self._consoles, self._spares = np.zeros(consoles, CONSOLE), np.zeros(consoles, CONSOLE)
        self.state = self._consoles.view(np.uint8).reshape(consoles, -1)
        self.ram = self._consoles["ram"]
        self.pictures = self._screens["pixels"]

    def __reduce__(self) -> tuple[object, ...]:
        """A copy is made afresh: the arrays above are views, and the compiled code's address is this process's."""
        arguments = (len(self.state), self._cartridge, self._rules == WHOLE_GAME)
        return load_engine, arguments, (self.state, self.pictures)

    def __setstate__(self, saved: tuple[np.ndarray, np.ndarray]) -> None:
        self.state[:], self.pictures[:] = saved

    def advance(self, consoles: np.ndarray, buttons: np.ndarray, ends: np.ndarray, draw: bool = True) -> None:
        self._run(consoles, buttons, ends, self._rules, draw)

    def advance_uncut(self, console: int, buttons: int) -> None:
        count = len(self.ram)
        self._run(np.array([console]), np.full((count, 1), buttons, np.uint8), np.zeros(count, np.int8))

    def boot(self, console: int, stage: Stage) -> None:
        """Press Start, name the stage in RAM and wait for the clock to tick, as the stock environment does."""
        self._consoles[console] = power_on(self._record)
        ram = self.ram[console]
        clock = ram[memory.CLOCK : memory.CLOCK + 3]
        frames_left = iter(range(LONGEST_BOOT))

        def press(buttons: int) -> None:
            if next(frames_left, None) is None:
                raise InputError("This ROM does not start as Super Mario Bros. does. Check --rom.")
            self.advance_uncut(console, buttons)

        press(START)
        press(0)
        while not clock.any():
            press(START)
            if self._rules == STAGE:
                ram[[memory.WORLD, memory.LEVEL, memory.AREA_NUMBER]] = (
                    np.array([stage.world, stage.level, stage.area_number]) - 1
                )
            press(0)
            ram[memory.TITLE_CARD_TIMER] = 0
        before = clock.tolist()
        while clock.tolist() >= before:
            before = clock.tolist()
            press(START)
            press(0)

    def reshuffle(self, console: int, random: np.random.Generator) -> None:
        """The game's random numbers run on from power-on. And the end of a frame drifts through the picture,
        which after a few minutes shifts what a step shows, and when its buttons take hold, by a frame.
        """
        ram = self.ram[console]
        ram[memory.FRAME_COUNTER] = random.integers(256)
        ram[memory.INTERVAL_TIMER] = random.integers(self._cartridge.interval)
        ram[memory.RANDOM_BITS : memory.RANDOM_BITS + 7] = random.integers(1, 256, 7)
        skipped = random.integers(CYCLES_PER_FRAME)  # the next frame is that much shorter
        self._consoles["clock"][console] += skipped
        self._consoles["tick"][console] += 3 * skipped

    def _run(
        self, consoles: np.ndarray, buttons: np.ndarray, ends: np.ndarray, rules: int = RAW, draw: bool = True
    ) -> None:
        machines = (self._consoles, self._spares, self._screens, self._record)
        self._advance(*machines, consoles, buttons, ends, rules, draw)
