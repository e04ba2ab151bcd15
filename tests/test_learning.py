"""Each algorithm really learns, through the commands that people use."""

import re
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from PIL import Image

import mario_agent
from mario_agent.formats import runs
from mario_agent.formats.metrics import read_metrics
from mario_agent.networks.encoders import ConvEncoder
from mario_agent.networks.network import Network
from mario_agent.training import defaults
from mario_agent.training.defaults import resolve


@pytest.mark.parametrize(
    ("flags", "steps"),
    [("--algo dqn", 40_000), ("--algo ddqn", 40_000), ("--priority 0.6 --dueling", 16_000), ("--algo ppo", 40_000)],
)
def test_it_learns_to_balance_a_pole(cli, flags, steps):
    trained = cli(
        "train",
        "--env",
        "CartPole-v1",
        *flags.split(),
        "--steps",
        steps,
        "--target-clear-rate",
        0.5,
        "--no-report",
        "--json",
    )
    tested = cli("evaluate", trained.result["run"], "--episodes", 20, "--json")
    assert tested.result["stages"]["CartPole-v1"]["reward"] > 110  # random play lasts 22 steps


def test_the_maze_preset_finds_a_shortest_path(cli):
    assert cli("train", "--preset", "maze", "--steps", 60_000, "--json").result["solved"]
    # In the maze nothing is random, so a solved network's values come close to its returns.
    last = read_metrics(next(runs.RUNS.iterdir()) / runs.METRICS)[-1]
    assert last["check_return"] == pytest.approx((1 + 0.8 + 0.8**2 + 0.8**3) / 4)
    assert last["check_value"] == pytest.approx(last["check_return"], abs=0.25)
    assert cli("evaluate", "--episodes", 1, "--json").result["stages"]["maze"]["clears"] == 1
    assert cli("play", "--video", "maze.mp4", "--json").result["episodes"][0]["end"] == "cleared"


def test_the_cartpole_preset_stops_at_a_streak_and_saves_a_gif(cli):
    result = cli(
        "train",
        "--preset",
        "cartpole",
        "--solved-streak",
        1,
        "--steps",
        60_000,
        "--out",
        "run",
        "--no-report",
        "--json",
    ).result
    assert result["solved"]
    assert Image.open("run/solved.gif").n_frames > 5


def test_the_classic_preset_is_the_textbook_network_and_prints_each_episode(cli):
    trained = cli("train", "--preset", "classic", "--steps", 900, "--warmup", 800, "--check-episodes", 1, "--no-report")
    assert "episode 1: reward" in trained.out
    agent = mario_agent.load(next(runs.RUNS.iterdir()))
    shapes = [tuple(weights.shape) for weights in agent.network.parameters() if weights.ndim > 1]
    assert shapes == [(16, 4, 8, 8), (32, 16, 4, 4), (256, 2592), (6, 256)]
    assert agent.buttons == (0, 0x40, 0x80, 0x01, 0x41, 0x81)


@pytest.mark.usefixtures("short_checks")
def test_the_default_learns_mario_from_pixels():
    """Random play gets to 500. A DQN whose target network is never copied gets to 700, and clears nothing."""
    agent = mario_agent.train(steps=96_000, horizon=96_000, check_every=96_000, report=False, device="cpu")
    figures = mario_agent.evaluate(agent, episodes=40)["stages"]["1-1"]
    assert figures["clear_rate"] >= 0.5
    assert figures["distance"] > 2300


@pytest.mark.usefixtures("short_checks")
def test_so_does_ppo():
    agent = mario_agent.train(algo="ppo", steps=48_000, horizon=48_000, check_every=48_000, report=False, device="cpu")
    assert mario_agent.evaluate(agent, episodes=20)["stages"]["1-1"]["distance"] > 1100


@pytest.mark.parametrize(
    "layers",
    [
        [(32, 4, 4)],
        [(32, 6, 6)],
        [(8, 5, 5), (8, 3, 3)],
        [(16, 8, 4), (8, 4, 4)],
        [(8, 4, 4), (8, 3, 3), (8, 3, 2), (8, 2, 1)],
        *([(32, 4, 4), (8, *rest)] for rest in [(3, 3), (7, 7), (2, 2), (3, 2)]),
    ],
    ids=str,
)
@pytest.mark.parametrize("low_precision", [False, True])
def test_convolutions_over_bytes_match_plain_torch_over_floats(layers, low_precision):
    torch.manual_seed(0)
    encoder, x = ConvEncoder(4, layers), torch.randint(256, (5, 4, 84, 84), dtype=torch.uint8)
    encoder.initialize()
    x[0], x[1, :, :40], x[2, :, :, 13:] = 0, 0, 0
    x[4] = x[3].roll(12, dims=2)  # cells that repeat
    expected = encoder(x / 255)
    arriving = torch.rand_like(expected)

    def with_gradients(y):
        return y.float(), *torch.autograd.grad(y, list(encoder.parameters()), arriving.to(y.dtype), retain_graph=True)

    for layout in (torch.contiguous_format, torch.channels_last):
        with torch.autocast("cpu", torch.bfloat16, enabled=low_precision):
            y = encoder(x.contiguous(memory_format=layout))
        for ours, theirs in zip(with_gradients(y), with_gradients(expected), strict=True):
            assert (ours - theirs).norm() < (2e-2 * len(layers) ** 2 if low_precision else 1e-4) * theirs.norm()


@pytest.mark.parametrize("algo", ["ddqn", "ppo"])
def test_nothing_reaches_the_device_as_float64(cli, monkeypatch, algo):
    """Apple's GPU has no such type."""
    seen, original = set(), Network.tensor
    monkeypatch.setattr(
        Network,
        "tensor",
        lambda self, array: seen.add(np.asarray(array).dtype) or original(self, array),
    )
    for game in (["--view", "follow"], ["--env", "Acrobot-v1"]):
        cli(
            "train",
            *game,
            "--algo",
            algo,
            "--steps",
            2100,
            "--priority",
            0.5,
            "--check-episodes",
            1,
            "--no-report",
        )
    assert seen == {np.dtype(np.uint8), np.dtype(np.int64), np.dtype(np.float32)}


def test_actions_need_not_start_at_zero(cli):
    class Odd(gymnasium.Env):
        observation_space, action_space = gymnasium.spaces.Discrete(2), gymnasium.spaces.Discrete(2, start=7)

        def reset(self, seed=None, options=None):
            super().reset(seed=seed)
            return 0, {}

        def step(self, action):
            assert action in (7, 8)
            return 1, float(action == 8), True, False, {}

    gymnasium.register("Odd-v0", Odd, reward_threshold=1)
    assert cli("train", "--env", "Odd-v0", "--steps", 8000, "--no-report", "--json").result["solved"]


def test_flags_beat_the_file_which_beats_the_preset(cli):
    Path("mine.toml").write_text("batch-size = 5\ngamma = 0.5")
    cli(
        "train",
        "--preset",
        "cartpole",
        "--config",
        "mine.toml",
        "--gamma",
        0.25,
        "--steps",
        1,
        "--no-report",
        "--out",
        "run",
    )
    settings = runs.read_settings(Path("run"))
    assert (settings.gamma, settings.batch_size, settings.learning_rate) == (0.25, 5, 1e-4)
    assert resolve({"algo": "ppo"}).rollout != resolve({}).rollout


def test_a_flag_turns_off_what_a_config_file_turned_on(cli):
    Path("mine.toml").write_text("dueling = true")
    cli("train", "--env", "CartPole-v1", "--config", "mine.toml", "--no-dueling", "--steps", 1, "--out", "run")
    assert mario_agent.load("run").network.kind == "q"


def test_checks_that_are_far_apart_play_more_episodes(cli):
    flags = ["--env", "CartPole-v1", "--check-every", 64, "--check-episodes", 2, "--steps", 3000, "--no-report"]
    played = [int(count) for count in re.findall(r"of (\d+) cleared", cli("train", *flags).out)]
    assert (played[0], max(played)) == (2, 4)


def test_a_preset_follows_the_cores_and_the_device(monkeypatch):
    def on(device, cores):
        monkeypatch.setattr(defaults, "choose_device", lambda name: torch.device(device))
        return resolve({"stage": "all", "algo": "ppo", "cores": cores})

    assert (on("cpu", 2).num_envs, on("cpu", 16).num_envs, on("cuda", 16).num_envs) == (64, 512, 1024)
    assert (on("cpu", 2).epochs, on("cuda", 2).epochs) == (1, 3)
    assert len(on("cuda", 16).convolutions) > len(on("cpu", 16).convolutions)
