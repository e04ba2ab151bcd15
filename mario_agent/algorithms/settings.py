"""What all the algorithms can be told, and what each adds. They stand apart so that --help imports no torch."""

from typing import Annotated, Literal

from pydantic import Field

from mario_agent.options import Count, NonNegative, Options, Positive, Share, Whole, setting
from wrappers.defaults import MOST_GAMES


class Learning(Options):
    """Learning"""

    seed: Whole = setting(0, "seeds the network, the games and exploration")
    num_envs: Annotated[Count, Field(le=MOST_GAMES)] = setting(32, "games played at once, in each process")
    rollout: Annotated[Count, Field(le=100_000)] = setting(8, "steps of each game between rounds of learning")
    overlap: bool = setting(True, "play the next round while learning from the last")
    batch_size: Annotated[Count, Field(le=65_536)] = setting(128, "samples in each gradient step")
    gamma: Share = setting(0.95, "discount")
    gamma_final: Share | None = setting(None, "the discount rises to this over the first horizon")
    optimizer: Literal["muon", "adam", "rmsprop"] = setting("muon", "the optimizer")
    learning_rate: Positive = setting(1.5e-3, "step size, before annealing")
    max_grad_norm: Positive | None = setting(10.0, "gradients are clipped to this length")
    horizon: Count = setting(192_000, "steps in each cycle of the schedules")
    early_anneal: Whole = setting(0, "anneal over this many first steps too, in case they are enough; 0 for never")
    schedule_start: Whole = setting(0, "begin this many steps into the schedules, as with --init")
    anneal_to: Share = setting(0.1, "share of the learning rate and entropy bonus left at a cycle's end")
    averaging: Share = setting(0.1, "the agent is its weights' average over about this share of the run; 0 for none")
    freeze_eyes: bool = setting(False, "with --init from a student: train only the layers that act on what it reads")
    mixed_precision: bool = setting(True, "compute in bfloat16 where the hardware has it")

    @property
    def round_size(self) -> int:
        return self.num_envs * self.rollout


class ReplaySettings(Learning):
    """The replay of DQN and of distillation"""

    replay_size: Count = setting(16_000, "most transitions kept, at about 8 KB each")
    replay_share: Share = setting(1.0, "beyond 16,000 transitions, keep only this share of the run so far")
    warmup: Whole = setting(2_000, "steps before the first gradient step")
    learn_every: Annotated[Positive, Field(ge=0.001)] = setting(64.0, "agent steps for each gradient step")
    late_learn_every: Annotated[Positive, Field(ge=0.001)] | None = setting(None, "the same, after early-anneal")
    late_batch_size: Annotated[Count, Field(le=65_536)] | None = setting(None, "batch-size after early-anneal")


class DQNSettings(ReplaySettings):
    """DQN and Double DQN"""

    n_step: Annotated[Count, Field(le=1_000)] = setting(3, "rewards summed before bootstrapping")
    target_sync: Count = setting(2, "gradient steps or episodes between copies of the target network")
    target_sync_unit: Literal["updates", "episodes"] = setting("updates", "what target-sync counts")
    loss: Literal["huber", "squared"] = setting("huber", "with the distance objective, the loss on the TD error")
    dueling: bool = setting(False, "split Q into a value and advantages")
    action_gap: Share = setting(0.85, "advantage learning: the share of a worse action's lag to lower its value by")
    motion_weight: NonNegative = setting(0.0, "weight of a second loss: how Mario and the nearest objects move")
    priority: Share = setting(0.0, "prioritized replay's exponent; 0 samples uniformly")
    temperature: NonNegative = setting(0.07, "explore by a softmax over Q; 0 is greedy")
    hesitation: NonNegative = setting(0.0, "survival: after early-anneal, how readily to try stopping on bad news")
    epsilon: Share = setting(0.0, "probability of a random action, at first")
    epsilon_final: Share = setting(0.0, "the floor of epsilon")
    epsilon_schedule: Literal["linear", "exponential", "inverse"] = setting(
        "linear", "epsilon falls over the first cycle, exponentially with episodes, or as 1 / (episodes + 1)"
    )
    epsilon_episodes: Count = setting(500, "episodes in which an exponential epsilon falls by a factor of e")


class PPOSettings(Learning):
    """PPO"""

    epochs: Annotated[Count, Field(le=1_000)] = setting(2, "passes over each rollout")
    gae_lambda: Share = setting(0.9, "0 trusts the value estimates, 1 the rewards")
    clip: Positive = setting(0.2, "how far the probability ratio may leave 1")
    entropy: NonNegative = setting(0.005, "weight of the entropy bonus")
    value_weight: NonNegative = setting(0.5, "weight of the value loss")


class DistillSettings(ReplaySettings):
    """Distillation"""

    teacher: str | None = setting(
        None, "an agent on the state view; by default, the run trains one first", metavar="CHECKPOINT"
    )
    teacher_steps: Count = setting(4_000_000, "the most steps that it spends on that; they count towards --steps")
