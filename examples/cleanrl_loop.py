"""PPO in one file, in the manner of CleanRL, on the batch that `gymnasium.make_vec` gives.

python examples/cleanrl_loop.py --steps 500000
"""

import argparse

import gymnasium as gym
import numpy as np
import torch
from torch import nn
from torch.distributions import Categorical

import wrappers

GAMES, ROLLOUT, EPOCHS, BATCH = 32, 32, 2, 256
GAMMA, LAMBDA, CLIP, ENTROPY, LEARNING_RATE = 0.95, 0.9, 0.2, 0.01, 5e-4
REPORT_EVERY = 20  # rollouts


class ActorCritic(nn.Module):
    def __init__(self, actions: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            *(nn.Conv2d(4, 32, 4, stride=4), nn.ReLU()),
            *(nn.Conv2d(32, 64, 3, stride=3), nn.ReLU()),
            *(nn.Conv2d(64, 64, 3, stride=2), nn.ReLU()),
            *(nn.Flatten(), nn.Linear(64 * 3 * 3, 256), nn.LayerNorm(256), nn.ReLU()),
        )
        self.actor, self.critic = nn.Linear(256, actions), nn.Linear(256, 1)
        nn.init.normal_(self.actor.weight, std=0.01)

    def forward(self, frames: torch.Tensor) -> tuple[Categorical, torch.Tensor]:
        features = self.body(frames / 255)
        return Categorical(logits=self.actor(features)), self.critic(features)[:, 0]


@torch.no_grad()
def collect(envs: gym.vector.VectorEnv, network: ActorCritic, frames: np.ndarray, over: np.ndarray) -> tuple:
    """One rollout from `frames`, where `over` marks the games that have just ended. Also returns the next two."""
    steps = []
    for _ in range(ROLLOUT):
        policy, value = network(torch.from_numpy(frames))
        action = policy.sample()
        # Gymnasium's default: after an episode's last step comes one that only begins the next. It is no transition.
        step = {"frames": frames, "action": action, "log_probability": policy.log_prob(action), "real": ~over}
        frames, reward, terminated, truncated, _ = envs.step(action.numpy())
        over = terminated | truncated
        steps.append(step | {"value": value, "reward": reward, "terminated": terminated, "over": over})
    rollout = {name: torch.from_numpy(np.stack([step[name] for step in steps])) for name in steps[0]}

    # Generalized advantage estimation. The value after a time limit is that of the episode's last observation.
    next_value, advantage = network(torch.from_numpy(frames))[1], torch.zeros(GAMES)
    rollout["advantage"] = torch.zeros(ROLLOUT, GAMES)
    for t in reversed(range(ROLLOUT)):
        error = rollout["reward"][t] + GAMMA * next_value * ~rollout["terminated"][t] - rollout["value"][t]
        advantage = error + GAMMA * LAMBDA * advantage * ~rollout["over"][t]
        rollout["advantage"][t], next_value = advantage, rollout["value"][t]
    return {name: values[rollout["real"]] for name, values in rollout.items()}, frames, over


def learn(network: ActorCritic, optimizer: torch.optim.Optimizer, rollout: dict[str, torch.Tensor]) -> None:
    returns = rollout["value"] + rollout["advantage"]
    advantages = (rollout["advantage"] - rollout["advantage"].mean()) / (rollout["advantage"].std() + 1e-8)
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(returns)).tensor_split(GAMES * ROLLOUT // BATCH):
            policy, value = network(rollout["frames"][rows])
            ratio = (policy.log_prob(rollout["action"][rows]) - rollout["log_probability"][rows]).exp()
            gain = torch.minimum(ratio * advantages[rows], ratio.clamp(1 - CLIP, 1 + CLIP) * advantages[rows])
            loss = 0.5 * (value - returns[rows]).square() - gain - ENTROPY * policy.entropy()
            optimizer.zero_grad()
            loss.mean().backward()
            nn.utils.clip_grad_norm_(network.parameters(), 0.5)
            optimizer.step()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stage", default="1-1")
    parser.add_argument("--steps", type=int, default=500_000)
    parser.add_argument("--seed", type=int, default=0)
    flags = parser.parse_args()

    torch.set_num_threads(1)  # more would wait for each other whenever the machine is busy
    torch.manual_seed(flags.seed)
    envs = gym.make_vec(wrappers.ENV_ID, num_envs=GAMES, stage=flags.stage)
    envs = gym.wrappers.vector.RecordEpisodeStatistics(envs)
    network = ActorCritic(int(envs.single_action_space.n))
    optimizer = torch.optim.Adam(network.parameters(), LEARNING_RATE, eps=1e-5)

    frames, _ = envs.reset(seed=flags.seed)
    over, rollouts = np.zeros(GAMES, bool), flags.steps // (GAMES * ROLLOUT)
    for count in range(1, rollouts + 1):
        rollout, frames, over = collect(envs, network, frames, over)
        learn(network, optimizer, rollout)
        if envs.return_queue and (count % REPORT_EVERY == 0 or count == rollouts):
            print(f"{count * GAMES * ROLLOUT:,} steps: mean return {np.mean(envs.return_queue):.1f}", flush=True)
    envs.close()


if __name__ == "__main__":
    main()
