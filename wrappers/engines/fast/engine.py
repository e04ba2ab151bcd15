"""A batch of fast consoles behind the Engine protocol."""

import sys
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
from numba import njit

from wrappers import game
from wrappers.actions import LEFT, RIGHT, START, A, B
from wrappers.engines.fast.caching import fingerprint
from wrappers.engines.fast.console import CYCLES_PER_FRAME, make_cartridge, power_on, run_frame
from wrappers.engines.fast.scenes import play_frame
from wrappers.engines.fast.state import CONSOLE, SCREEN
from wrappers.engines.fast.translate import translate
from wrappers.engines.rom import read_rom
from wrappers.errors import InputError
from wrappers.game import Stage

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


def load_engine(consoles: int, lost_levels: bool, rom: Path | None, whole_game: bool) -> "FastEngine":
    with _compiling:
        return FastEngine(consoles, _translated(*read_rom(rom, lost_levels), lost_levels)[0], whole_game)


@cache
def _translated(program: bytes, tiles: bytes, lost_levels: bool) -> tuple[np.ndarray, object]:
    """A cartridge, and the compiled code that it points to."""
    cartridge = make_cartridge(program, tiles)
    stages = game.LOST_STAGES if lost_levels else game.ALL_STAGES
    engine = FastEngine(len(stages), cartridge, whole_game=False)

    def measure_heat() -> np.ndarray:
        """Run and jump at random through the beginning of every stage."""
        for index, stage in enumerate(stages):
            engine.boot(index, stage)
        starts, ends, random = engine.state.copy(), np.zeros(len(stages), np.int8), np.random.default_rng(0)
        for _ in range(TRIAL_MOVES):
            buttons = random.choice(
                np.array([RIGHT | B, RIGHT | B | A, LEFT], np.uint8), (len(stages), 1), p=(0.4, 0.5, 0.1)
            )
            engine.advance(np.arange(len(stages)), buttons.repeat(16, axis=1), ends, draw=False)
            engine.state[ends != 0] = starts[ends != 0]
        return cartridge["heat"][0]

    notice = threading.Timer(1.5, print, ["Compiling the emulator. This happens once."], {"file": sys.stderr})
    notice.start()
    try:
        engine.boot(0, stages[0])  # which also proves that this is the game
        code = translate(cartridge["decoded"][0], measure_heat)
    finally:
        notice.cancel()
    cartridge["translation"] = code.address
    return cartridge, code


class FastEngine:
    def __init__(self, consoles: int, cartridge: np.ndarray, whole_game: bool) -> None:
        self._cartridge, self._advance = cartridge, _kernel()
        self._rules = WHOLE_GAME if whole_game else STAGE
        self._screens = np.zeros(consoles, SCREEN)
        self._consoles, self._spares = np.zeros(consoles, CONSOLE), np.zeros(consoles, CONSOLE)
        self.state = self._consoles.view(np.uint8).reshape(consoles, -1)
        self.ram = self._consoles["ram"]
        self.pictures = self._screens["pixels"]

    def advance(self, consoles: np.ndarray, buttons: np.ndarray, ends: np.ndarray, draw: bool = True) -> None:
        self._run(consoles, buttons, ends, self._rules, draw)

    def boot(self, console: int, stage: Stage) -> None:
        """Press Start, name the stage in RAM and wait for the clock to tick, as the stock environment does."""
        self._consoles[console] = power_on(self._cartridge)
        ram, count = self.ram[console], len(self.ram)
        clock = ram[game.CLOCK : game.CLOCK + 3]
        frames_left = iter(range(LONGEST_BOOT))

        def press(buttons: int) -> None:
            if next(frames_left, None) is None:
                raise InputError("This ROM does not start as Super Mario Bros. does. Check --rom.")
            self._run(np.array([console]), np.full((count, 1), buttons, np.uint8), np.zeros(count, np.int8))

        press(START)
        press(0)
        while not clock.any():
            press(START)
            if self._rules == STAGE:
                ram[[game.WORLD, game.LEVEL, game.AREA_NUMBER]] = (
                    np.array([stage.world, stage.level, stage.area_number]) - 1
                )
            press(0)
            ram[game.TITLE_CARD_TIMER] = 0
        before = clock.tolist()
        while clock.tolist() >= before:
            before = clock.tolist()
            press(START)
            press(0)

    def reshuffle(self, console: int, random: np.random.Generator) -> None:
        """As if this console had been on for another length of time, as it has in a whole game.

        The game's random numbers run on from power-on. And the end of a frame drifts through the picture,
        which after a few minutes shifts what a step shows, and when its buttons take hold, by a frame.
        """
        ram = self.ram[console]
        ram[game.FRAME_COUNTER], ram[game.INTERVAL_TIMER] = random.integers(256), random.integers(game.INTERVAL)
        ram[game.RANDOM_BITS : game.RANDOM_BITS + 7] = random.integers(1, 256, 7)
        skipped = random.integers(CYCLES_PER_FRAME)  # the next frame is that much shorter
        self._consoles["clock"][console] += skipped
        self._consoles["tick"][console] += 3 * skipped

    def _run(
        self, consoles: np.ndarray, buttons: np.ndarray, ends: np.ndarray, rules: int = RAW, draw: bool = True
    ) -> None:
        machines = (self._consoles, self._spares, self._screens, self._cartridge)
        self._advance(*machines, consoles, buttons, ends, rules, draw)
