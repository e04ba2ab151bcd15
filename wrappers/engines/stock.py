"""The reference engine: gym-super-mario-bros on nes-py."""

import threading
from functools import cache

import numpy as np
from gym_super_mario_bros import SuperMarioBrosEnv

from wrappers.engines import palette
from wrappers.game import memory
from wrappers.game.ends import End
from wrappers.game.stages import Stage


class _Console(SuperMarioBrosEnv):
    """The stock environment, for playing on from a snapshot."""

    def _skip_start_screen(self) -> None:
        """The snapshot is past it already."""

    def _get_terminated(self) -> bool:
        """After 8-4 the stock environment would wait for ever for another stage."""
        won = self.ram[memory.GAME_MODE] == memory.CASTLE_WON and self.ram[memory.WORLD] == 7
        return bool(won or super()._get_terminated())


@cache
def _booted(stage: Stage, whole_game: bool) -> SuperMarioBrosEnv:
    """Kept for good: a snapshot points into the cartridge of the emulator that it descends from."""
    env = SuperMarioBrosEnv(stage.lost_levels, target=None if whole_game else (stage.world, stage.level))
    env.reset()
    return env


_booting = threading.Lock()


class StockEngine:
    """Each console has its own emulator: a frame may end amid a controller read, which no snapshot holds."""

    def __init__(self, consoles: int, lost_levels: bool, whole_game: bool) -> None:
        self.ram = np.zeros((consoles, memory.SIZE), np.uint8)
        self.pictures = np.zeros((consoles, palette.HEIGHT, palette.WIDTH), np.uint8)
        self.state = np.empty(consoles, object)
        self._whole_game = whole_game
        self._envs = [_Console(lost_levels, target=None if whole_game else (1, 1)) for _ in range(consoles)]

    def boot(self, console: int, stage: Stage) -> None:
        with _booting:
            self._record(console, _booted(stage, self._whole_game))

    def advance(self, consoles: np.ndarray, buttons: np.ndarray, ends: np.ndarray, draw: bool = True) -> None:
        for console in consoles:
            env = self._envs[console]
            env.load_state(self.state[console])
            ends[console] = End.NONE
            for pressed in buttons[console]:
                _, _, terminated, _, info = env.step(pressed)
                if terminated:
                    ends[console] = End.FLAG if info["flag_get"] else End.DEATH
                    break
            self._record(console, env)

    def advance_uncut(self, console: int, buttons: int) -> None:
        env = self._envs[console]
        env.load_state(self.state[console])
        env._frame_advance(buttons)
        self._record(console, env)

    def reshuffle(self, console: int, random: np.random.Generator) -> None:
        """nes-py gives no hold on its timing, so it stays as it is."""

    def _record(self, console: int, env: SuperMarioBrosEnv) -> None:
        self.state[console] = env.dump_state()
        self.ram[console] = env.ram
        self.pictures[console] = palette.from_rgb(env.screen)
