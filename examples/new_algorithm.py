"""An algorithm from outside the package: advantage actor-critic (A2C, after Mnih et al., 2016).

python examples/new_algorithm.py [STEPS]
mario-agent train --algo examples/new_algorithm.py:A2C --env CartPole-v1 --rollout 8
"""

import sys
from typing import Any, NamedTuple

import numpy as np
import torch

import mario_agent
from mario_agent.algorithms.base import Algorithm
from mario_agent.probability import softmax


class Batch(NamedTuple):
    observation: Any
    action: Any
    value_target: Any


class A2C(Algorithm):
    presets = "ppo"  # start from the settings that suit PPO

    @classmethod
    def head(cls, settings):
        return "policy"

    def probabilities(self, scores, clock):
        return softmax(scores)

    def update(self, clock):
        """One gradient step on the newest rollout. Each return runs as far as the rollout does."""
        newest = np.arange(len(self.replay) - self.settings.round_size, len(self.replay))
        steps = self.replay.batch(newest, self.settings.gamma, n_step=self.settings.rollout)
        _, next_value = self.network.predict(steps.next_observation)
        [loss] = self.gradient_step(Batch(steps.observation, steps.action, steps.reward + steps.discount * next_value))
        return [loss]

    def loss(self, batch):
        logits, value = self.network(*batch.observation)
        policy = torch.distributions.Categorical(logits=logits, validate_args=False)
        advantage = batch.value_target - value
        gain = policy.log_prob(batch.action) * advantage.detach() + self.settings.entropy * policy.entropy()
        return [(self.settings.value_weight * advantage**2 - gain).mean()]


if __name__ == "__main__":
    agent = mario_agent.train(algo=A2C, env="CartPole-v1", rollout=8, steps=int(sys.argv[1]) if sys.argv[1:] else None)
    print(f"Mean reward: {mario_agent.evaluate(agent, episodes=10)['stages']['CartPole-v1']['reward']}")
