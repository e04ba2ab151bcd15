"""Rounds of playing and learning. Everything here is repeatable: no clocks and no files."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from mario_agent import hardware
from mario_agent.agent import Agent
from mario_agent.config import Settings
from mario_agent.learning.dqn import DQN
from mario_agent.learning.learner import Learner
from mario_agent.learning.networks import Network
from mario_agent.learning.ppo import PPO
from mario_agent.learning.replay import Replay, Window
from mario_agent.learning.schedules import Clock
from mario_agent.routes import Routes
from mario_agent.stepping import Episode, Purpose, seed_for
from mario_agent.training.collector import Collector, make_training_envs
from mario_agent.training.ranks import Ranks

LEARNERS: dict[str, type[Learner]] = {"dqn": DQN, "ddqn": DQN, "ppo": PPO}


class Round(NamedTuple):
    episodes: list[Episode]
    loss: float | None
    exploration: float


def split_cores(cores: int, overlap: bool, device: torch.device) -> tuple[int, int]:
    """Threads for the games and for the learner. When the two take turns, each has them all."""
    if not overlap:
        return cores, cores
    learning = max(cores // 2, 1) if device.type == "cpu" else 1
    return max(cores - learning, 1), learning


class Trainer:
    def __init__(
        self, settings: Settings, ranks: Ranks, routes: Routes, rom: Path | None = None, first_step: int = 0
    ) -> None:
        self.settings, self.ranks, self.clock = settings, ranks, Clock()
        self.cores = settings.cores or hardware.available_cores()
        device = hardware.choose_device(settings.device)
        hardware.make_current(device)
        ranks.use(device)
        game_threads, learning_threads = split_cores(self.cores, settings.overlap, device)
        # A thread needs a good part of a batch to be worth waking.
        torch.set_num_threads(min(learning_threads, max(settings.batch_size // 16, 1)))
        # Once glibc has freed one large block it reuses them, instead of mapping each tensor afresh.
        np.empty(30 << 20, np.uint8)
        self._player = ThreadPoolExecutor(1, initializer=hardware.make_current, initargs=(device,))

        envs, curriculum = make_training_envs(settings, routes, game_threads, rom)
        space: Any = envs.single_observation_space
        torch.manual_seed(settings.seed)
        network = Network(settings, space.shape, int(envs.single_action_space.n))  # type: ignore[attr-defined]
        network.to(device).low_precision = settings.mixed_precision and hardware.has_fast_bfloat16(device)
        size = settings.round_size if settings.algo == "ppo" else settings.replay_size
        self.replay = Replay(size, settings.num_envs, settings.rollout, space.shape, space.dtype)
        seed = seed_for(Purpose.TRAINING, settings.seed, ranks.rank, first_step)
        share = ranks.average_gradients if ranks.size > 1 else None
        self.learner = LEARNERS[settings.algo](settings, network, self.replay, np.random.default_rng([seed, 2]), share)
        self.collector = Collector(envs, curriculum, self.learner, seed)

    def agent(self, **notes: Any) -> Agent:
        return Agent(self.learner.average, self.settings, {"steps": self.clock.steps, **notes})

    def run_round(self) -> Round:
        """With `overlap`, the games use the weights from before this round's learning, whichever ends first."""
        self.collector.refresh()
        if self.settings.overlap:
            window = self.replay.window()
            playing = self._player.submit(self.collector.collect, self.clock)
            if self.cores == 1 or self.learner.network.device.type == "mps":  # Metal takes one thread at a time
                playing.result()
            loss = self._learn(window)
            episodes = playing.result()
        else:
            episodes = self.collector.collect(self.clock)
            loss = self._learn(self.replay.window())
        steps, ended = self.ranks.total(self.settings.round_size, len(episodes))
        self.clock = Clock(self.clock.steps + steps, self.clock.episodes + ended)
        return Round(episodes, loss, self.collector.exploration)

    def _learn(self, window: Window) -> float | None:
        [waiting] = self.ranks.total(not self.learner.ready(window))
        return None if waiting else self.learner.learn(window, self.clock)

    def shared_state(self) -> dict[str, Any]:
        """What all ranks have in common."""
        return {"clock": vars(self.clock), "learner": self.learner.state()}

    def restore_shared(self, state: dict[str, Any]) -> None:
        self.clock = Clock(**state["clock"])
        self.learner.restore(state["learner"])

    def own_state(self) -> dict[str, Any]:
        return {"collector": self.collector.state(), "random": self.learner.random.bit_generator.state}

    def restore_own(self, state: dict[str, Any]) -> None:
        self.collector.restore(state["collector"])
        self.learner.random.bit_generator.state = state["random"]

    def close(self) -> None:
        self._player.shutdown()
        self.collector.envs.close()
