"""Stable-Baselines3's PPO learns a stage from pixels. It needs the `sb3` extra.

python examples/sb3_ppo.py --minutes 10
"""

import argparse
import time

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3 import PPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecEnv, VecMonitor, VecNormalize
from torch import nn

import wrappers

GAMES, ROLLOUT, GAMMA = 32, 32, 0.95
SEEN = {"view": "steady", "previous_action": True}
CHECK_EVERY = 50 * GAMES * ROLLOUT  # steps
TARGET = 0.85  # a check's clear rate at which training stops
THREADS = 1  # more would wait for each other whenever the machine is busy
TEST_SEED = 10**9  # for episodes that no check has met


class SmallEncoder(BaseFeaturesExtractor):
    """It takes a quarter of the arithmetic of the library's default, which was made for a GPU."""

    def __init__(self, space: spaces.Dict, width: int = 256) -> None:
        super().__init__(space, width + int(space["previous_action"].n))
        self.layers = nn.Sequential(
            *(nn.Conv2d(4, 32, 4, stride=4), nn.ReLU()),
            *(nn.Conv2d(32, 64, 3, stride=3), nn.ReLU()),
            *(nn.Conv2d(64, 64, 3, stride=2), nn.ReLU()),
            *(nn.Flatten(), nn.Linear(64 * 3 * 3, width), nn.LayerNorm(width), nn.ReLU()),
        )

    def forward(self, observation: dict[str, torch.Tensor]) -> torch.Tensor:
        # A new jump needs A to be released first, and no picture shows whether it is down.
        previous_action = observation["previous_action"].flatten(1)
        return torch.cat([self.layers(observation["observation"]), 3 * previous_action], dim=1)


def make_games(stage: str) -> VecEnv:
    """With practice, most episodes begin shortly before a recent failure."""
    costs = {"waiting_cost": 0.1, "near_miss_cost": 0.3, "end_reward": 2}
    return wrappers.make_sb3(stage, GAMES, routes=True, practice=True, **SEEN, **costs)


def make_model(games: VecEnv, seed: int) -> PPO:
    return PPO(
        "MultiInputPolicy",
        VecNormalize(VecMonitor(games), norm_obs=False, gamma=GAMMA),
        policy_kwargs={"features_extractor_class": SmallEncoder, "net_arch": [128], "activation_fn": nn.ReLU},
        n_steps=GAMES * ROLLOUT // games.num_envs,
        batch_size=256,
        n_epochs=2,
        learning_rate=5e-4,
        gamma=GAMMA,
        gae_lambda=0.9,
        ent_coef=0.005,
        seed=seed,
    )


def clear_rate(model: PPO, stage: str, episodes: int, seed: int, patience: int | None = None) -> float:
    """The standard test: one life from the start, idle frames, sticky buttons and the greedy action."""
    games = wrappers.make_vec(stage, episodes, patience=patience, autoreset_mode="Disabled", **SEEN)
    observation, _ = games.reset(seed=seed)
    actions, clears = np.zeros(episodes, np.int64), 0
    while games.playing.any():
        playing = {name: array[games.playing] for name, array in observation.items()}
        actions[games.playing], _ = model.predict(playing, deterministic=True)
        observation, _, _, _, info = games.step(actions)
        clears += int(info["flag_get"].sum())
    return clears / episodes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stage", default="1-1")
    parser.add_argument("--minutes", type=float, default=10, help="the longest that it may train")
    parser.add_argument("--episodes", type=int, default=100, help="in a check, and in the final test")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", default="sb3_ppo.zip")
    flags = parser.parse_args()

    torch.set_num_threads(THREADS)
    began = time.monotonic()
    model = make_model(make_games(flags.stage), flags.seed)
    train(model, flags.stage, flags.episodes, deadline=began + 60 * flags.minutes)
    model.save(flags.out)
    rate = clear_rate(model, flags.stage, flags.episodes, TEST_SEED)
    print(f"After {time.monotonic() - began:.0f} s it clears {rate:.0%} of {flags.episodes} episodes.")


def train(model: PPO, stage: str, episodes: int, deadline: float) -> None:
    while time.monotonic() < deadline:
        model.learn(CHECK_EVERY, callback=lambda *_: time.monotonic() < deadline, reset_num_timesteps=False)
        # A check gives up on an episode that is stuck, so as not to wait for the game's clock.
        rate = clear_rate(model, stage, episodes, seed=model.num_timesteps, patience=50)
        print(f"{model.num_timesteps:,} steps: {rate:.0%}", flush=True)
        if rate >= TARGET:
            break


if __name__ == "__main__":
    main()
