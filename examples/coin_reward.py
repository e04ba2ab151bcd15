"""A reward of your own: coins count, on top of getting to the flag.

python examples/coin_reward.py [STEPS]
mario-agent train --reward examples/coin_reward.py:coins
"""

import sys

import mario_agent


def coins(before, after):
    """Each fact is an array with an entry for every game."""
    collected = (after["coins"] - before["coins"]) % 100  # the counter starts again at a hundred
    return after["reward"] + collected


if __name__ == "__main__":
    agent = mario_agent.train(reward=coins, steps=int(sys.argv[1]) if sys.argv[1:] else 192_000, target_clear_rate=None)
    print(mario_agent.evaluate(agent, episodes=4)["stages"]["1-1"])
