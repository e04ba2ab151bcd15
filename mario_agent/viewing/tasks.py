"""Shows an agent on a Gymnasium environment other than Mario."""

from typing import Any

import numpy as np
import pygame

from mario_agent.agent import Agent
from mario_agent.environments import make_task_envs
from mario_agent.policies.networks import Greedy
from mario_agent.stepping import Stepper
from mario_agent.viewing.canvas import DIM, Canvas
from mario_agent.viewing.show import Show
from wrappers.errors import InputError
from wrappers.game.ends import End
from wrappers.tasks import make_task

STATUS_HEIGHT = 32


def can_be_shown(name: str) -> bool:
    return "rgb_array" in make_task(name).metadata.get("render_modes", ())


class TaskMatch(Show):
    def __init__(self, agent: Agent, seed: int) -> None:
        self._agent, self._name = agent, str(agent.settings.env)
        if not can_be_shown(self._name):
            raise InputError(f"{self._name} cannot draw itself. Use evaluate instead.")
        self._envs = make_task_envs(agent.settings, agent.parts, 1, autoreset=False, render_mode="rgb_array")
        self._envs.reset(seed=seed)
        height, width = self._picture().shape[:2]
        self.size = (width + width % 2, height + height % 2 + STATUS_HEIGHT)  # MP4 needs even sides
        self.fps = int(self._envs.metadata.get("render_fps", 30))
        self.restart()

    def restart(self, next_stage: bool = False) -> None:
        self._envs.reset()
        self._steps = Stepper(self._envs).play(Greedy(self._agent.network, self._envs))
        self.end, self._count = "", 0

    def advance(self, keyboard: int | None = None) -> None:
        self._count += 1
        for episode in next(self._steps).ended.values():
            self.end = "cleared" if episode.end == End.FLAG else "not cleared"

    def draw(self, surface: pygame.Surface, status: str = "") -> None:
        canvas, picture = Canvas(surface, self.size), self._picture()
        height, width = picture.shape[:2]
        canvas.image((0, 0, width, height), picture)
        words = f"step {self._count}  {self.end}    {status}".strip()
        canvas.text(8, height + STATUS_HEIGHT / 2, words, DIM, 17, width=width - 16)

    def results(self) -> list[dict[str, Any]]:
        who, seconds = {"player": "agent", "reads_ram": False, "look_ahead": False}, round(self._count / self.fps, 1)
        return [{"stage": self._name, **who, "end": self.end, "cause": None, "seconds": seconds}]

    def _picture(self) -> np.ndarray:
        return np.asarray(self._envs.render())[0]
