"""Double DQN on 1-1 in one loop, made from the parts that `train.py` uses. Give it a number of steps, or none."""

import sys
from collections import deque

import numpy as np
import torch
from torch.nn.functional import huber_loss

import wrappers
from mario_agent.algorithms.optimizers import make_optimizers
from mario_agent.networks.architecture import Architecture
from mario_agent.networks.network import Network
from mario_agent.networks.weights import copy_weights, frozen_copy
from mario_agent.probability import sample, softmax
from mario_agent.replay import Replay

STEPS = int(sys.argv[1]) if sys.argv[1:] else 160_000
GAMES, GAMMA, BATCH, WARMUP = 64, 0.95, 128, 2_000
TEMPERATURE, ACTION_GAP = 0.07, 0.85

torch.manual_seed(0)
torch.set_num_threads(1)  # more would wait on each other whenever the machine is busy
random = np.random.default_rng(0)
rewards = {"distance_reward": 0.5, "waiting_cost": 0.05}
envs = wrappers.make_vec("1-1", GAMES, view="steady", named=True, routes=True, practice=True, **rewards)
observation, _ = envs.reset(seed=0)

network = Network(Architecture(), shape=(4, 84, 84), actions=envs.single_action_space.n)
target_network = frozen_copy(network)
optimizers = make_optimizers("muon", network, BATCH).values()
replay = Replay(16_000, observation)
distances = deque([0], maxlen=30)

for step in range(1, STEPS // GAMES + 1):
    # Play: one step of every game, mostly by the best Q-value.
    q, _ = network.predict(observation)
    action = sample(softmax(q / TEMPERATURE), random)
    observation, reward, terminated, truncated, info = envs.step(action)
    replay.add(action, observation, reward, terminated, truncated, info)
    distances.extend(info["distance"][terminated & ~info["practice"]])
    if len(replay) < WARMUP:
        continue

    # Learn: move Q(observation, action) towards the reward plus the worth of what came next.
    batch = replay.sample(BATCH, random, GAMMA, n_step=3)
    rows, next_inputs = torch.arange(BATCH), network.inputs(batch.next_observation)
    q, best_q = network(*network.inputs(batch.observation))
    estimate = q[rows, batch.action]
    with torch.no_grad():
        next_action = network(*next_inputs)[0].argmax(dim=1)
        next_value = target_network(*next_inputs)[0][rows, next_action]
        target = torch.from_numpy(batch.reward) + torch.from_numpy(batch.discount) * next_value
        target -= ACTION_GAP * (best_q - estimate)
    network.zero_grad()
    huber_loss(estimate, target).backward()
    for optimizer in optimizers:
        optimizer.param_groups[0]["lr"] = np.interp(step * GAMES / STEPS, (0.4, 0.9), (1.5e-3, 1.5e-4))
        optimizer.step()

    if step % 2 == 0:
        copy_weights(target_network, network)
    if step % 250 == 0 or step == STEPS // GAMES:
        print(f"{step * GAMES:,} steps: recent episodes averaged {np.mean(distances):.0f} pixels", flush=True)
