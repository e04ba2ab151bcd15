"""The reference engine: gym-super-mario-bros on nes-py."""

import threading
from functools import cache

import numpy as np
from gym_super_mario_bros import SuperMarioBrosEnv

from wrappers import game
from wrappers.engines import palette
from wrappers.game import End, Stage


class _WholeGame(SuperMarioBrosEnv):
    """Ends after 8-4, where the stock environment would wait for ever for another stage."""

    def _get_terminated(self) -> bool:
        won = self.ram[game.GAME_MODE] == game.CASTLE_WON and self.ram[game.WORLD] == 7
        return bool(won or super()._get_terminated())


def _make(stage: Stage, whole_game: bool) -> SuperMarioBrosEnv:
    env = (
        _WholeGame(stage.lost_levels)
        if whole_game
        else SuperMarioBrosEnv(stage.lost_levels, target=(stage.world, stage.level))
    )
    env.reset()
    return env


# These are kept for good: a snapshot points into the cartridge of the emulator that it descends from.
_booted, _booting = cache(_make), threading.Lock()


class StockEngine:
    """A console is a nes-py snapshot. Each thread has one emulator, since making one takes a full boot."""

    def __init__(self, consoles: int, lost_levels: bool, whole_game: bool) -> None:
        self.ram = np.zeros((consoles, 2048), np.uint8)
        self.pictures = np.zeros((consoles, palette.HEIGHT, palette.WIDTH), np.uint8)
        self.state = np.empty(consoles, object)
        self._lost_levels, self._whole_game = lost_levels, whole_game
        self._thread = threading.local()

    def boot(self, console: int, stage: Stage) -> None:
        with _booting:
            self._record(console, _booted(stage, self._whole_game))

    def advance(self, consoles: np.ndarray, buttons: np.ndarray, ends: np.ndarray, draw: bool = True) -> None:
        if not hasattr(self._thread, "env"):
            self._thread.env = _make(Stage(1, 1, self._lost_levels), self._whole_game)
        env = self._thread.env
        for console in consoles:
            env.load_state(self.state[console])
            ends[console] = End.NONE
            for pressed in buttons[console]:
                _, _, terminated, _, info = env.step(pressed)
                if terminated:
                    ends[console] = End.FLAG if info["flag_get"] else End.DEATH
                    break
            self._record(console, env)

    def _record(self, console: int, env: SuperMarioBrosEnv) -> None:
        self.state[console] = env.dump_state()
        self.ram[console] = env.ram
        self.pictures[console] = palette.from_rgb(env.screen)
