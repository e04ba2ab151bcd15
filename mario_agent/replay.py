"""Experience replay: `add` a step of every game, and `sample` a batch of transitions. Each frame is stored once."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch

from mario_agent.accelerate.frames import frame_reader
from mario_agent.returns import n_step_return
from wrappers.observations import STACKED, Observation
from wrappers.stack import DEPTH

SPARE_MOMENTS = 0.08  # beyond one a transition: an episode's first stack needs moments of its own
LEAST_KEPT = 16_000  # transitions, whatever the share


class Batch(NamedTuple):
    observation: Any  # named arrays; in a loss, the network's arguments
    action: Any
    reward: Any  # the discounted sum of n rewards
    discount: Any  # for the value of `next_observation`: gamma ** n, or 0 after a terminal step
    next_observation: Any  # n steps later
    weight: Any  # 1, unless priorities made the sampling uneven
    label: Any  # for a second loss to predict from `observation`. With none, it has no columns


class Span(NamedTuple):
    """The rows, and their moments, that will not be overwritten while the next round is played."""

    first_row: int
    end_row: int
    first_moment: int
    end_moment: int

    @property
    def rows(self) -> int:
        return self.end_row - self.first_row


def step_type(depth: int, extras: Mapping[str, Any]) -> np.dtype:
    """One step of one game. Its observations are the numbers of their moments, oldest first."""
    observations = [(name, np.int64, (depth,)) for name in ("observation", "next_observation")]
    outcome = [("action", np.int64), ("reward", np.float32), ("discount", np.float32), ("done", np.bool_)]
    return np.dtype([*observations, *outcome, *extras.items()], align=True)


class Replay:
    """Two rings, both numbered from the start of the run.

    A *moment* is what was new at one step of one game: a frame, its camera, the previous action.
    A *row* is one step of every game, and refers to moments by number. So a frame serves four stacks.
    """

    def __init__(
        self, size: int, observation: Observation, rollout: int = 1, extras: Mapping[str, Any] | None = None,
        device: torch.device | None = None, share: float = 1.0,
    ) -> None:  # fmt: skip
        """Keeps about `size` transitions, from the games' first `observation` on.

        One thread may add `rollout` steps while another samples: see `freeze`. `extras` gives the names and
        types of further numbers to store with each step. Beyond LEAST_KEPT, it keeps only the newest `share` of
        all that was added: early in a run, the agent changes quickly, and old experience holds it back.
        """
        self.envs, self._rollout, self._share = len(observation["previous_action"]), rollout, share
        self._depth = DEPTH if "frames" in observation else 1
        rows = math.ceil(size / self.envs) + rollout
        self._round_moments = (rollout + 1) * self.envs * (self._depth + 1)  # if every step ended an episode
        newest_round = (max(rollout, DEPTH) + 1) * self.envs * (self._depth + 1)  # likewise, and stacks reach back
        self._capacity = max(int(rows * self.envs * (1 + SPARE_MOMENTS)), self._round_moments + newest_round)
        if self._depth == 1:  # small observations: room for the worst case is cheap
            self._capacity = 2 * rows * self.envs + self._round_moments

        self.outlasts_a_round = size > rollout * self.envs
        self.extras = dict(extras or {})
        self.steps = np.zeros((rows, self.envs), step_type(self._depth, self.extras))
        self.moments = {
            name: np.zeros((self._capacity, *array.shape[1 + (name in STACKED) :]), array.dtype)
            for name, array in observation.items()
        }
        self.current = np.zeros((self.envs, self._depth), np.int64)  # the moments of each game's observation
        self.rows_written = self.moments_written = self.first_row = 0
        self._frames = frame_reader(self.moments["frames"], device) if "frames" in observation else None
        self._frozen: Span | None = None
        self.begin(observation)

    def add(
        self, action: np.ndarray, observation: Observation, reward: np.ndarray, terminated: np.ndarray,
        truncated: np.ndarray, info: Mapping[str, Any], **extras: np.ndarray,
    ) -> None:  # fmt: skip
        """The actions, then what `envs.step` returned for them."""
        row = self.steps[self.rows_written % len(self.steps)]
        row["action"], row["reward"], row["done"] = action, reward, terminated | truncated
        row["discount"] = info["discount"] * ~terminated
        for name in self.extras:
            row[name] = extras[name]

        numbers = self.moments_written + np.arange(self.envs)
        self.moments_written += self.envs
        row["observation"] = self.current
        self.current[:, :-1], self.current[:, -1] = self.current[:, 1:], numbers
        row["next_observation"] = self.current
        self._write(numbers, observation)
        for env in row["done"].nonzero()[0]:  # `observation` is already the next episode's first
            self._write(numbers[env], info["final_obs"][env])
            self._begin_episode(env, observation)
        self.rows_written += 1

    def sample(self, count: int, random: np.random.Generator, gamma: float, n_step: int = 1) -> Batch:
        """Transitions drawn uniformly."""
        return self.batch(random.integers(len(self), size=count), gamma, n_step)

    def sample_observations(self, count: int, random: np.random.Generator) -> dict[str, Any]:
        """For an algorithm that needs no more of a transition than where it began."""
        rows, envs = np.divmod(random.integers(len(self), size=count), self.envs)
        return self.observations(self.steps["observation"][(self.span.first_row + rows) % len(self.steps), envs])

    def batch(self, indices: np.ndarray, gamma: float, n_step: int) -> Batch:
        """The transitions with these indices, where 0 is the oldest."""
        span = self.span
        rows = span.first_row + indices // self.envs + np.arange(n_step)[:, None]
        steps = self.steps[rows % len(self.steps), indices % self.envs]
        steps[rows >= span.end_row] = 0  # not played yet, or being written just now
        stop = steps["done"] | (rows >= span.end_row - 1)
        reward, discount, last = n_step_return(steps["reward"], steps["discount"], stop, gamma)
        first, final = steps[0], steps[last, np.arange(len(indices))]
        observation = self.observations(first["observation"])
        return Batch(
            observation=observation,
            action=first["action"].copy(),
            reward=reward,
            discount=discount,
            next_observation=self.observations(final["next_observation"]),
            weight=np.ones(len(indices), np.float32),
            label=observation.get("label", np.zeros((len(indices), 0), np.float32)),
        )

    def newest(self, rows: int) -> np.ndarray:
        """A copy of the last steps, of shape (rows, envs)."""
        end = self.span.end_row
        return self.steps[np.arange(end - rows, end) % len(self.steps)]

    def observations(self, numbers: np.ndarray) -> dict[str, Any]:
        """From the numbers of their moments, (batch, depth)."""
        slots = numbers % self._capacity
        observation: dict[str, Any] = {}
        for name, ring in self.moments.items():
            if name == "frames" and self._frames:
                observation[name] = self._frames.stacks(slots)
            else:
                observation[name] = ring[slots if name in STACKED else slots[:, -1]]
        return observation

    def __len__(self) -> int:
        """The transitions that can be sampled."""
        return self.span.rows * self.envs

    @property
    def span(self) -> Span:
        return self._frozen or self.stored()

    def freeze(self) -> None:
        """Until the next call, sample only what is stored now, whatever another thread adds. Call between rounds."""
        self._frozen = self.stored()

    def stored(self) -> Span:
        wanted = math.ceil(max(self._share * self.rows_written, LEAST_KEPT / self.envs, self._rollout))
        self.first_row = max(self.first_row, self.rows_written - min(wanted, len(self.steps) - self._rollout))
        safe_from = self.moments_written + self._round_moments - self._capacity
        while self.first_row < self.rows_written and self._oldest_moment() < safe_from:
            self.first_row += 1
        if self._frames:
            self._frames.sync(self.moments_written)
        return Span(self.first_row, self.rows_written, self._oldest_moment(), self.moments_written)

    def begin(self, observation: Observation) -> None:
        """All games start afresh. Any episodes under way count as cut off by a time limit."""
        self.cut(slice(None))
        for env in range(self.envs):
            self._begin_episode(env, observation)

    def cut(self, games: np.ndarray | slice) -> None:
        """An n-step return of these games stops at their newest step, as at a time limit."""
        self.steps["done"][(self.rows_written - 1) % len(self.steps), games] = True

    def _write(self, numbers: Any, observation: Mapping[str, Any], place: int = -1) -> None:
        """Of a stack, only the frame at `place`."""
        slots, games = numbers % self._capacity, (slice(None),) * np.ndim(numbers)
        for name, ring in self.moments.items():
            if name == "frames" and games and self._frames:
                self._frames.store_newest(slots, observation[name])
            else:
                ring[slots] = observation[name][(*games, place)] if name in STACKED else observation[name]

    def _begin_episode(self, env: int, observation: Observation) -> None:
        """A stack that repeats one frame takes one moment."""
        own = {name: np.array(array[env], order="C") for name, array in observation.items()}
        previous = None
        for place in range(self._depth):
            content = [own[name][place].tobytes() for name in STACKED if name in own]
            if content != previous:
                self._write(self.moments_written, own, place)
                self.moments_written += 1
            self.current[env, place], previous = self.moments_written - 1, content

    def _oldest_moment(self) -> int:
        empty = self.first_row == self.rows_written
        return int((self.current if empty else self.steps["observation"][self.first_row % len(self.steps)]).min())
