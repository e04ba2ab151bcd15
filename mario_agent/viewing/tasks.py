"""Shows an agent on a Gymnasium environment other than Mario."""

from pathlib import Path
from typing import Any

import numpy as np
import pygame

from mario_agent.agent import Agent
from mario_agent.viewing.dashboard import DIM, Canvas
from mario_agent.viewing.playback import play_through
from wrappers.errors import InputError
from wrappers.game import End
from wrappers.tasks import make_task

STATUS_HEIGHT = 32


class TaskMatch:
    def __init__(self, agent: Agent, seed: int) -> None:
        self.agent, self._name = agent, str(agent.settings.env)
        if "rgb_array" not in make_task(self._name).metadata.get("render_modes", ()):
            raise InputError(f"{self._name} cannot draw itself. Use evaluate instead.")
        self._env = make_task(self._name, render_mode="rgb_array")
        self._env.reset(seed=seed)
        self._height, self._width = np.asarray(self._env.render()).shape[:2]
        self.size = (
            self._width + self._width % 2,
            self._height + self._height % 2 + STATUS_HEIGHT,
        )  # MP4 needs even
        self.fps = int(self._env.metadata.get("render_fps", 30))
        self.restart()

    def restart(self, next_stage: bool = False) -> None:
        self._observation, _ = self._env.reset()
        self.end, self._steps = "", 0

    def advance(self, keyboard: int | None = None) -> None:
        scores, _ = self.agent.network.predict(self._observation[None], np.zeros(1, np.int64))
        self._observation, _, _, _, info = self._env.step(scores.argmax())
        self._steps += 1
        self.end = "" if "end" not in info else "cleared" if info["end"] == End.FLAG else "not cleared"

    def draw(self, surface: pygame.Surface, status: str = "") -> None:
        canvas = Canvas(surface, self.size)
        canvas.image((0, 0, self._width, self._height), np.asarray(self._env.render()))
        canvas.text(8, self._height + STATUS_HEIGHT / 2, f"step {self._steps}  {self.end}    {status}", DIM, 17)

    def results(self) -> list[dict[str, Any]]:
        return [
            {
                "stage": self._name,
                "player": "agent",
                "end": self.end,
                "seconds": round(self._steps / self.fps, 1),
            }
        ]


def record_task(weights: Path, video: Path) -> Path:
    play_through(TaskMatch(Agent.load(weights), seed=0), 1, video, lambda: None)
    return video
