"""The reference engine: gym-super-mario-bros on nes-py."""

import threading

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


class StockEngine:
    """A console is a nes-py snapshot. Each thread has one emulator, since making one takes a full boot."""

    def __init__(self, consoles: int, lost_levels: bool, whole_game: bool) -> None:
        self.ram = np.zeros((consoles, 2048), np.uint8)
        self.pictures = np.zeros((consoles, palette.HEIGHT, palette.WIDTH), np.uint8)
        self.state = np.empty(consoles, object)
        self._lost_levels, self._whole_game = lost_levels, whole_game
        self._thread = threading.local()

    def boot(self, console: int, stage: Stage) -> None:
        env = self._thread.env = self._make(stage)
        env.reset()
        self._record(console, env)

    def advance(self, consoles: np.ndarray, buttons: np.ndarray, ends: np.ndarray, draw: bool = True) -> None:
        if not hasattr(self._thread, "env"):
            self._thread.env = self._make(Stage(1, 1))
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

    def _make(self, stage: Stage) -> SuperMarioBrosEnv:
        if self._whole_game:
            return _WholeGame(self._lost_levels)
        return SuperMarioBrosEnv(self._lost_levels, target=(stage.world, stage.level))

    def _record(self, console: int, env: SuperMarioBrosEnv) -> None:
        self.state[console] = env.dump_state()
        self.ram[console] = env.ram
        self.pictures[console] = palette.from_rgb(env.screen)
