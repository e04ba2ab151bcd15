"""A round of playing and learning. Everything here is repeatable: no clocks and no files."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, cast

import numpy as np
import torch

from mario_agent import devices, hardware
from mario_agent.accelerate import halves
from mario_agent.agent import Agent, build_network
from mario_agent.algorithms.base import Algorithm
from mario_agent.algorithms.motion import with_label
from mario_agent.algorithms.schedules import Clock, fading, is_late
from mario_agent.config import Settings
from mario_agent.environments import make_envs
from mario_agent.networks.network import Network
from mario_agent.networks.student import Student
from mario_agent.parts import Parts
from mario_agent.replay import Replay
from mario_agent.stepping import Episode, Purpose, See, as_it_is, seed_for
from mario_agent.training.collector import Collector
from mario_agent.training.distributed import Ranks
from mario_agent.training.misreading import Misreading
from wrappers.interface import Envs
from wrappers.practice.curriculum import Curriculum, Practice
from wrappers.practice.routes import Routes
from wrappers.reward import SurvivalReward
from wrappers.threads import result_of
from wrappers.vector import MarioVectorEnv


class Round(NamedTuple):
    episodes: list[Episode]
    loss: float | None
    exploration: float


class Trainer:
    def __init__(
        self, settings: Settings, parts: Parts, ranks: Ranks, routes: Routes, recordings: Routes, first_step: int = 0
    ) -> None:
        self.settings, self.parts, self.ranks, self.clock = settings, parts, ranks, Clock()
        self.routes, self.recordings = routes, recordings
        self.teacher: Network | None = None
        self.cores = settings.cores or hardware.available_cores()
        self.device = devices.choose_device(settings.device)
        devices.make_current(self.device)
        game_threads = self._share_out_cores()
        self._player = ThreadPoolExecutor(1, initializer=devices.make_current, initargs=(self.device,))
        self.seed = seed_for(Purpose.TRAINING, settings.seed, ranks.rank, first_step)

        envs = make_training_envs(settings, parts, routes, recordings, game_threads)
        observation, _ = envs.reset(seed=self.seed)
        torch.manual_seed(settings.seed)
        network = make_network(settings, parts, envs).to(self.device)
        network.low_precision = settings.mixed_precision and devices.has_fast_bfloat16(self.device)
        kind = parts.algorithm(settings.algo)
        see = what_the_learner_sees(settings, network, kind)
        size, share = kind.replay_size(settings), kind.replay_share(settings)
        self.replay = Replay(size, see(observation), settings.rollout, kind.extras, self.device, share)
        share_gradients = ranks.average_gradients if ranks.size > 1 else None
        random = np.random.default_rng([self.seed, 2])
        self.algorithm: Algorithm = kind(settings, network, self.replay, random, share_gradients)
        self.collector = Collector(envs, self.algorithm, self.seed, see)

    def run_round(self) -> Round:
        """With `overlap`, the games use the weights from before this round's learning, whichever ends first."""
        self.collector.take_weights()
        if isinstance(self.collector.envs, MarioVectorEnv):
            self._follow_schedules(self.collector.envs)
        if self.settings.overlap:
            self.replay.freeze()
            playing = self._player.submit(self.collector.collect, self.clock)
            if self.cores == 1 or self.device.type == "mps":  # Metal takes one thread at a time
                result_of(playing)
            loss = self._learn()
            episodes = result_of(playing)
        else:
            episodes = self.collector.collect(self.clock)
            self.replay.freeze()
            loss = self._learn()
        steps, ended = self.ranks.total(self.settings.round_size, len(episodes))
        self.clock = Clock(self.clock.steps + steps, self.clock.episodes + ended)
        return Round(episodes, loss, self.collector.policy.exploration)

    def _follow_schedules(self, envs: MarioVectorEnv) -> None:
        if self.settings.objective == "survival":
            envs.objective = SurvivalReward(self.near_miss_risk)
        if isinstance(envs.starts, Curriculum) and is_late(self.settings, self.clock):
            envs.starts.retry_priority = self.settings.retry_priority

    @property
    def near_miss_risk(self) -> float:
        return self.settings.near_miss_risk * fading(self.settings, self.clock)

    def _learn(self) -> float | None:
        [waiting] = self.ranks.total(not self.algorithm.ready())
        with halves.sharing(self._learns_on_both_cores):
            return None if waiting else self.algorithm.learn(self.clock)

    def set_teacher(self, teacher: Network) -> None:
        """A student begins as a copy of it, but for its eyes, unless it goes on with a training that is under way."""
        self.teacher, student = teacher, cast(Any, self.algorithm)
        under_way = self.clock.steps or (self.settings.started_from and self.settings.schedule_start)
        student.learn_from(teacher, copy_it=not under_way)

    def agent(self, **notes: Any) -> Agent:
        return Agent(self.algorithm.average, self.settings, self.parts, {"steps": self.clock.steps, **notes})

    def _share_out_cores(self) -> int:
        """Gives torch its threads, and returns the games'. When the two take turns, each has them all."""
        learning = games = self.cores
        if self.settings.overlap:
            learning = max(self.cores // 2, 1) if self.device.type == "cpu" else 1
            games = max(self.cores - learning, 1)
        own_code = self.parts.encoder or self.parts.algo
        self._learns_on_both_cores = learning == 1 < self.cores and self.device.type == "cpu" and not own_code
        self._torch_threads = torch.get_num_threads()
        # A thread needs a good part of a batch to be worth waking.
        torch.set_num_threads(min(learning, max(self.settings.batch_size // 16, 1)))
        # Once glibc has freed one large block it reuses them, instead of mapping each tensor afresh.
        np.empty(30 << 20, np.uint8)
        return games

    def shared_state(self) -> dict[str, Any]:
        """What all ranks have in common."""
        return {"clock": vars(self.clock), "algorithm": self.algorithm.state()}

    def restore_shared(self, state: dict[str, Any]) -> None:
        self.clock = Clock(**state["clock"])
        self.algorithm.restore(state["algorithm"])

    def own_state(self) -> dict[str, Any]:
        return {
            "collector": self.collector.state(),
            "random": self.algorithm.random.bit_generator.state,
            "torch_random": torch.get_rng_state(),  # which Dropout draws from
        }

    def restore_own(self, state: dict[str, Any], has_replay: bool) -> None:
        self.collector.restore(state["collector"], has_replay)
        self.algorithm.random.bit_generator.state = state["random"]
        if state["torch_random"] is not None:
            torch.set_rng_state(torch.as_tensor(state["torch_random"]))

    def close(self) -> None:
        self._player.shutdown()
        self.collector.envs.close()
        torch.set_num_threads(self._torch_threads)


def what_the_learner_sees(settings: Settings, network: Network, kind: type[Algorithm]) -> See:
    if settings.freeze_eyes:
        return cast(Student, network).freeze_eyes()
    # A teacher labels the true state, so a student's run keeps these errors for the teacher that it trains.
    if settings.misreading and settings.reads_ram and not kind.needs_teacher:
        return Misreading(settings.misreading)
    return with_label if kind.predicts_motion(settings) else as_it_is


def make_training_envs(settings: Settings, parts: Parts, routes: Routes, recordings: Routes, threads: int) -> Envs:
    options = settings.model_dump(include={"engine", "rom", "patience", "sticky"})
    state = "late_state" if settings.late_state else "state"
    if settings.reads_ram:
        options["view"] = state
    elif parts.algorithm(settings.algo).needs_teacher:
        options["view"] = [settings.view, state]
    elif parts.algorithm(settings.algo).predicts_motion(settings):
        options["view"] = [settings.view, "late_state"]  # a label must not know more than the picture does
    if not settings.noise:
        options |= {"sticky": 0, "max_idle_frames": 0}
    names = {"route_starts", "retry_starts", "exploring_starts", "practice_steps", "reshuffle", "stage_priority"}
    practice = Practice(**settings.model_dump(include=names), recordings=recordings)
    return make_envs(settings, parts, settings.num_envs, threads=threads, routes=routes, practice=practice, **options)


def make_network(settings: Settings, parts: Parts, envs: Envs) -> Network:
    spaces = envs.single_observation_space.spaces
    shape = spaces["frames" if "frames" in spaces else "state"].shape
    head = parts.algorithm(settings.algo).head(settings)
    return build_network(settings, parts, shape, int(envs.single_action_space.n), head)
