"""Every setting of a training run: typed, validated and frozen. The flags and config keys are these names."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator, model_validator

from wrappers.actions import ActionSet
from wrappers.engines import EngineName
from wrappers.game import parse_stages

Device = Literal["auto", "cpu", "cuda", "mps"]
Count = Annotated[int, Field(ge=1, lt=2**53)]
Whole = Annotated[int, Field(ge=0, lt=2**53)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]


def _checked_stages(text: str) -> str:
    parse_stages(text)
    return text


Stages = Annotated[str, AfterValidator(_checked_stages)]


def setting(default: Any, description: str, **command_line: Any) -> Any:
    return Field(default, description=description, json_schema_extra=command_line)


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @field_validator("*", mode="before")
    @classmethod
    def _read_none(cls, value: Any) -> Any:
        """Neither a command line nor TOML has a null."""
        return None if value in ("None", "none") else value


class Goal(Options):
    """What to train, and when to stop"""

    stage: Stages = setting("1-1", "a stage such as 1-1, a list such as 1-1,4-2, or all", metavar="STAGES")
    algo: Literal["ddqn", "dqn", "ppo"] = setting("ddqn", "Double DQN, DQN or PPO")
    env: str | None = setting(None, "a Gymnasium environment with discrete actions, in place of Mario", metavar="ID")
    seed: Whole = setting(0, "seeds the network, the games and exploration")
    steps: Count | None = setting(None, "stop when the run has taken this many agent steps in all")
    target_clear_rate: Share | None = setting(0.95, "stop once fresh episodes confirm this; None for never")


class Machine(Options):
    """Where it runs"""

    engine: EngineName = setting("fast", "the emulator")
    device: Device = setting("auto", "where the network runs")
    cores: Count | None = setting(None, "processor cores to use; None for all that this process may")


class Game(Options):
    """The game"""

    view: Literal["steady", "follow", "full"] = setting(
        "steady", "a window that follows Mario, with or without its frames lined up, or the whole screen"
    )
    actions: ActionSet = setting("run", "the action set")
    frame_skip: Annotated[int, Field(ge=1, le=16)] = setting(4, "frames for which each action is held")
    noise: bool = setting(True, "train with the test's idle frames and sticky buttons")
    patience: Count = setting(50, "steps without progress before an episode ends as stuck")
    distance_reward: Positive = setting(0.5, "earned by every 40 pixels of progress")
    waiting_cost: NonNegative = setting(0.05, "taken off for a step without progress")
    near_miss_cost: NonNegative = setting(0.3, "taken off for a step that all but touches an enemy; less further off")
    end_reward: NonNegative = setting(1.0, "added at the flag, and taken off at a death or when stuck")
    route_starts: Share = setting(0.4, "share of episodes that begin on a route; they turn to retries as clears come")
    routes: bool = setting(True, "search for a route first, so that dead ends and mazes earn nothing")
    retry_starts: Share = setting(0.5, "share of episodes that begin shortly before a recent failure")
    reshuffle: Share = setting(0.0, "fast engine: share of episodes with the timing of a longer game")
    practice_steps: Count = setting(64, "length of an episode that begins in mid-stage")


class Architecture(Options):
    """The network"""

    convolutions: tuple[tuple[Count, Count, Count], ...] = setting(
        ((32, 4, 4), (64, 3, 3), (64, 3, 2)), "filters, size and stride of each layer"
    )
    hidden: Annotated[tuple[Count, ...], Field(min_length=1)] = setting((256, 256), "units in each dense layer")
    layer_norm: bool = setting(True, "normalize the first dense layer")
    previous_action: bool = setting(True, "give the network its previous action")
    dueling: bool = setting(False, "DQN: split Q into a value and advantages")


class Learning(Options):
    """Learning"""

    num_envs: Count = setting(32, "games played at once, in each process")
    rollout: Count = setting(8, "steps of each game between rounds of learning")
    overlap: bool = setting(True, "play the next round while learning from the last")
    batch_size: Count = setting(128, "samples in each update")
    gamma: Share = setting(0.95, "discount")
    optimizer: Literal["muon", "adam", "rmsprop"] = setting("muon", "the optimizer")
    learning_rate: Positive = setting(1.5e-3, "step size, before annealing")
    max_grad_norm: Positive | None = setting(10.0, "gradients are clipped to this length")
    horizon: Count = setting(192_000, "steps in each cycle of the schedules")
    schedule_start: Whole = setting(0, "begin this many steps into the schedules, as with --init")
    anneal_to: Share = setting(0.1, "share of the learning rate and entropy bonus left at a cycle's end")
    averaging: Share = setting(0.1, "the agent is its weights' average over about this share of the run; 0 for none")
    mixed_precision: bool = setting(True, "compute in bfloat16 where the hardware has it")


class QLearning(Options):
    """DQN and Double DQN"""

    replay_size: Count = setting(16_000, "most transitions kept, at about 8 KB each")
    warmup: Whole = setting(2_000, "steps before the first update")
    learn_every: Positive = setting(64, "agent steps for each update")
    n_step: Count = setting(3, "rewards summed before bootstrapping")
    target_sync: Count = setting(2, "updates or episodes between copies of the target network")
    target_sync_unit: Literal["updates", "episodes"] = setting("updates", "what target-sync counts")
    loss: Literal["huber", "squared"] = setting("huber", "the loss on the TD error")
    action_gap: Share = setting(0.85, "advantage learning: how much to lower the target of worse actions")
    priority: Share = setting(0.0, "prioritized replay's exponent; 0 samples uniformly")
    temperature: NonNegative = setting(0.07, "explore by a softmax over Q; 0 is greedy")
    epsilon: Share = setting(0.0, "chance of a random action, at first")
    epsilon_final: Share = setting(0.0, "the floor of epsilon")
    epsilon_schedule: Literal["linear", "exponential", "inverse"] = setting(
        "linear", "epsilon falls over the horizon, exponentially with episodes, or as 1 / (episodes + 1)"
    )
    epsilon_episodes: Count = setting(500, "episodes in which an exponential epsilon falls by a factor of e")


class PolicyGradient(Options):
    """PPO"""

    epochs: Count = setting(2, "passes over each rollout")
    gae_lambda: Share = setting(0.9, "0 trusts the value estimates, 1 the rewards")
    clip: Positive = setting(0.2, "how far the probability ratio may leave 1")
    entropy: NonNegative = setting(0.005, "weight of the entropy bonus")
    value_weight: NonNegative = setting(0.5, "weight of the value loss")


class Bookkeeping(Options):
    """Checks and saves"""

    check_every: Count = setting(32_000, "steps between checks of the agent; later, a tenth of the run so far")
    check_episodes: Count = setting(16, "episodes of each stage in a check; more as checks grow apart")
    solved_streak: Count | None = setting(None, "stop at this many training clears in a row, not at a clear rate")
    save_every: Positive = setting(30, "seconds between checkpoints")
    print_episodes: bool = setting(False, "print each episode's reward")
    report: bool = setting(True, "write report.html when training ends")


GROUPS = (Goal, Machine, Game, Architecture, Learning, QLearning, PolicyGradient, Bookkeeping)


class Settings(Bookkeeping, PolicyGradient, QLearning, Learning, Architecture, Game, Machine, Goal):
    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if self.route_starts + self.retry_starts > 1:
            raise ValueError("route-starts and retry-starts add up to more than 1. Lower one of them.")
        if self.algo != "ppo" and self.replay_size < self.round_size:
            raise ValueError(f"replay-size must be at least num-envs times rollout, {self.round_size}.")
        if self.env and self.convolutions:
            raise ValueError("Other environments are read as vectors. Set convolutions to [].")
        side = 84
        for _, size, stride in self.convolutions:
            side = (side - size) // stride + 1
            if side < 1:
                raise ValueError("These convolutions leave nothing of an 84x84 frame. Use fewer or smaller ones.")
        return self

    @property
    def round_size(self) -> int:
        return self.num_envs * self.rollout


# These say when to stop and where to run, so they may change when a run resumes.
CHANGEABLE = {"steps", "target_clear_rate", "replay_size", *Machine.model_fields, *Bookkeeping.model_fields}
