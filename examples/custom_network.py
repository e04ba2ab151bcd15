"""An encoder and a transform of your own.

python examples/custom_network.py [STEPS]
mario-agent train --encoder examples/custom_network.py:Encoder --transform examples/custom_network.py:four_shades
"""

import sys

from torch import nn

import mario_agent


def four_shades(frames):
    """From bytes of shape (n, 84, 84) to the same."""
    return frames // 64 * 85


class Encoder(nn.Module):
    """From floats of shape (batch, *shape), between 0 and 1, to (batch, features)."""

    def __init__(self, shape):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(shape[0], 16, kernel_size=4, stride=4),
            nn.BatchNorm2d(16),
            nn.ReLU(),
            nn.Conv2d(16, 32, kernel_size=3, stride=3),
            nn.ReLU(),
            nn.Flatten(),
        )

    def forward(self, observations):
        return self.layers(observations)


if __name__ == "__main__":
    trained = mario_agent.train(
        encoder=Encoder, transform=four_shades, steps=int(sys.argv[1]) if sys.argv[1:] else None
    )
    # A run holds no code, so loading it takes the same two parts.
    agent = mario_agent.load(trained.result["run"], encoder=Encoder, transform=four_shades)
    print(mario_agent.evaluate(agent, episodes=4)["stages"]["1-1"])
