"""Every setting of a training run. The network's are in networks/, and each algorithm's in algorithms/."""

import ast
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from mario_agent.algorithms.settings import DistillSettings, DQNSettings, Learning, PPOSettings, ReplaySettings
from mario_agent.networks.architecture import Architecture
from mario_agent.options import (
    Cores,
    Count,
    Device,
    Episodes,
    NonNegative,
    Number,
    Options,
    Positive,
    Share,
    Stages,
    setting,
)
from wrappers import defaults
from wrappers.actions import ActionSet, buttons_of
from wrappers.engines import EngineName
from wrappers.noise import STICKY
from wrappers.skip import FRAME_SKIP

PART = "FILE.py:NAME"
LEAST_DISTANCE_REWARD = 0.01


def _read_actions(value: Any) -> Any:
    """On a command line, a list comes as text."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        try:
            value = ast.literal_eval(value.strip())
        except (SyntaxError, ValueError, MemoryError):
            raise ValueError("""Put each button in quotes: --actions "[['right'], ['right', 'A']]".""") from None
    buttons_of(value)
    return value


class Task(Options):
    """What to train"""

    stage: Stages = setting(defaults.STAGE, "a stage such as 1-1, a list such as 1-1,4-2, or all", metavar="STAGES")
    algo: str = setting(
        "ddqn", "Double DQN, DQN, PPO, a student of a teacher, or your own", metavar=f"ddqn|dqn|ppo|distill|{PART}"
    )
    env: str | None = setting(None, "a Gymnasium environment with discrete actions, in place of Mario", metavar="ID")
    episode_limit: Count = setting(2_000, "steps in an episode of an --env that has no time limit of its own")


class Stopping(Options):
    """When to stop"""

    steps: Count | None = setting(None, "stop when the run has taken this many agent steps in all")
    target_clear_rate: Share | None = setting(0.95, "stop once fresh episodes confirm this; None for never")
    target_reward: Number | None = setting(None, "or once they confirm this mean; for --env, its reward threshold")
    solved_streak: Count | None = setting(None, "stop at this many training clears in a row, not at a clear rate")
    give_up_after: Count = setting(1_000_000, "with no limit of steps or minutes: steps without a better check")


class Machine(Options):
    """Where it runs"""

    engine: EngineName = setting("fast", "the emulator")
    device: Device = setting("auto", "where the network runs")
    cores: Cores | None = setting(None, "processor cores to use; None for all that this process may")


class Controls(Options):
    """What the agent sees and does"""

    view: Literal["steady", "follow", "full", "tiles", "state"] = setting(
        "steady", "a window on Mario, lined up or not; the whole screen; a student's; or a vector read from RAM"
    )
    transform: str | None = setting(None, "your own function, for each new frame", metavar=PART)
    actions: Annotated[ActionSet | tuple[tuple[str, ...], ...], BeforeValidator(_read_actions)] = setting(
        defaults.ACTIONS, "run, walk, right-only, simple, complex, or a list as JoypadSpace takes", metavar="SET"
    )
    frame_skip: Annotated[Count, Field(le=16)] = setting(FRAME_SKIP, "frames for which each action is held")


class Rewards(Options):
    """The reward"""

    objective: Literal["distance", "survival"] = setting(
        "distance", "the probability of getting through, or speed; for DQN, any setting of distance implies it"
    )
    near_miss_risk: Share = setting(0.0, "survival: the risk of death that all but touching an enemy counts as")
    reward: str | None = setting(None, "your own function, which is also given the built-in reward", metavar=PART)
    distance_reward: NonNegative = setting(None, "earned by every 40 pixels of progress (10 x (1 - gamma))")
    waiting_cost: NonNegative = setting(None, "taken off for a step without progress (end-reward x (1 - gamma))")
    near_miss_cost: NonNegative = setting(0.3, "taken off for a step that all but touches an enemy; less further off")
    end_reward: NonNegative = setting(defaults.END_REWARD, "added at the flag, and taken off at a death or when stuck")


class TrainingEpisodes(Options):
    """Training episodes"""

    noise: bool = setting(True, "train with idle frames and sticky buttons, as the test has them")
    sticky: Share = setting(STICKY, "how often a frame keeps the last one's buttons; checks keep to the test's 0.25")
    misreading: NonNegative = setting(
        0.0, "state view: errors in what it sees in training, where 1 is like a student's"
    )
    late_state: bool = setting(False, "in training, the state shows objects as late as the picture does")
    patience: Count = setting(defaults.PATIENCE, "steps without progress before an episode ends as stuck")
    routes: bool = setting(True, "search for a route first, so that dead ends and mazes earn nothing")
    route_starts: Share = setting(
        defaults.ROUTE_STARTS, "share of episodes that begin on a route; they turn to retries as clears come"
    )
    start: str | None = setting(
        None, "a recording or a route to begin on, in place of the one searched for", metavar="FILE"
    )
    retry_starts: Share = setting(defaults.RETRY_STARTS, "share of episodes that begin shortly before a recent failure")
    retry_priority: Annotated[Positive, Field(le=10)] = setting(
        1.0, "after early-anneal, how strongly retries go to the hardest places"
    )
    exploring_starts: Share = setting(
        0.0, "share of route starts and retries that begin after two random actions and a pause"
    )
    practice_steps: Count = setting(defaults.PRACTICE_STEPS, "length of an episode that begins in mid-stage")
    reshuffle: Share = setting(0.0, "fast engine: share of episodes with the timing of a longer game")
    stage_priority: Annotated[NonNegative, Field(le=10)] = setting(
        1.0, "how strongly episodes go to the weakest stages; 0 draws them all alike"
    )


class Bookkeeping(Options):
    """Checks and saves"""

    check_every: Count = setting(32_000, "steps between checks of the agent; later, a tenth of the run so far")
    check_episodes: Episodes = setting(16, "episodes of each stage in a check; more as checks grow apart")
    save_every: Positive = setting(30.0, "seconds between checkpoints")
    print_episodes: bool = setting(False, "print each episode's reward")
    report: bool = setting(True, "write report.html when training ends")


GROUPS = (
    *(Task, Stopping, Machine, Controls, Rewards, TrainingEpisodes),
    *(Architecture, Learning, ReplaySettings, DQNSettings, PPOSettings, DistillSettings, Bookkeeping),
)
# These say when to stop and where to run, so they may change when a run resumes.
CHANGEABLE = {"replay_size", "replay_share", *Stopping.model_fields, *Machine.model_fields, *Bookkeeping.model_fields}
NOTED = {"cartridge", "rom", "started_from"}  # by training itself
FOLLOW_GAMMA = ("distance_reward", "waiting_cost")


class AgentSettings(Architecture, Controls, Task):
    """What an agent needs to play. Whatever else its file records is here too, and nothing that it does not."""

    model_config = ConfigDict(extra="allow")

    cartridge: str | None = None  # the digest of the one that it was trained on

    @property
    def reads_ram(self) -> bool:
        """Whether its network sees the game's state, and so is no pixel agent."""
        return self.view == "state" and not self.env

    @property
    def has_eyes(self) -> bool:
        """Whether its network reads the state from pixels, and so can begin as a copy of a teacher."""
        return self.view == "tiles" and not (self.encoder or self.env)


class Settings(
    Bookkeeping, DistillSettings, PPOSettings, DQNSettings, TrainingEpisodes, Rewards, Machine, Stopping, AgentSettings
):
    model_config = ConfigDict(extra="forbid")

    # Training notes these itself.
    rom: str | None = None  # where the cartridge was, unless it is the packaged one
    started_from: str | None = None  # what --init named

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if self.route_starts + self.retry_starts > 1:
            raise ValueError("route-starts and retry-starts add up to more than 1. Lower one of them.")
        if self.env and self.reward:
            raise ValueError("--reward is for Mario. Give another environment its reward with Gymnasium's wrappers.")
        # Waiting for ever must cost what a death does, and values must keep their size, whatever the discount.
        gamma = self.gamma if self.gamma_final is None else self.gamma_final
        derived = {
            "waiting_cost": self.end_reward * (1 - gamma),
            "distance_reward": max(10 * (1 - gamma), LEAST_DISTANCE_REWARD),
        }
        self.__dict__.update({name: round(derived[name], 12) for name in FOLLOW_GAMMA if getattr(self, name) is None})
        return self


def check_each(given: Mapping[str, Any]) -> None:
    """Refuse a bad name or value at once, before anything slow is imported."""
    Settings.read({name: value for name, value in given.items() if name not in Settings.model_fields})
    for group in GROUPS:
        group.read({name: given[name] for name in group.own_fields() if name in given})
