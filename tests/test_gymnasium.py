"""Gymnasium's contract, held against its own checkers, batches and wrappers."""

import pickle
import runpy
from functools import partial
from pathlib import Path

import av
import gym_super_mario_bros
import gymnasium as gym
import numpy as np
import pygame
import pytest
import torch
from conftest import DATA, ROOT, random_actions
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import vector

from mario_agent.formats.routes import load_routes
from wrappers import ENV_ID, InputError, make_vec
from wrappers.game.stages import Stage

SEEDS = [7, 3, 11]
SHORT = {"stage": "1-1,1-2", "max_steps": 32}  # some episodes are lost, and others run into the limit


@pytest.fixture(autouse=True)
def _no_screen(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")


def plan(*shape):
    return random_actions(np.random.default_rng(0), *shape)


def play(envs, actions):
    return [envs.step(action) for action in actions]


def assert_same_info(ours, theirs):
    """Where a mask is off, the value means nothing."""
    assert set(theirs) == {key for key in ours if ours[key if key[0] == "_" else f"_{key}"].any()}
    for key in (key for key in theirs if key[0] != "_"):
        mask = theirs[f"_{key}"]
        assert np.array_equal(ours[f"_{key}"], mask), key
        if key == "final_info":
            assert_same_info(ours[key], theirs[key])
        else:
            assert all(map(np.array_equal, ours[key][mask], theirs[key][mask])), key


def test_importing_registers_the_id_and_loads_nothing_heavy(spawn):
    script = (
        "import sys, gymnasium, wrappers; loaded = lambda *names: [name for name in names if name in sys.modules];"
        "early = loaded('numba', 'cv2'); gymnasium.make('MarioAgent/SuperMarioBros-v0').reset();"
        "print(early, loaded('torch', 'pygame', 'stable_baselines3'))"
    )
    assert spawn("-c", script).communicate()[0].splitlines()[-1] == "[] []"


@pytest.mark.filterwarnings("error", "ignore:.*infinity")  # the state has no bounds
@pytest.mark.parametrize(
    "options",
    [{"view": view} for view in ("follow", "steady", "full", "tiles", "state", "rgb")]
    + [{"previous_action": True}, {"named": True, "render_mode": "rgb_array"}],
    ids=str,
)
def test_gymnasium_s_checker_passes(options):
    env = gym.make(ENV_ID, max_idle_frames=3, **options)
    check_env(env.unwrapped)
    assert env.reset()[0] in env.observation_space


def test_the_previous_action_is_an_observation():
    env, plain = gym.make(ENV_ID, previous_action=True), gym.make(ENV_ID)
    env.reset(seed=0)
    plain.reset(seed=0)
    observation = env.step(5)[0]
    assert observation["previous_action"] == 5
    assert np.array_equal(observation["observation"], plain.step(5)[0])
    assert env.reset()[0]["previous_action"] == 0


def test_screen_ram_and_facts_are_the_stock_environment_s_from_start_to_flag():
    route = load_routes(DATA / "routes.json")[Stage(1, 1)]
    stock = gym_super_mario_bros.make("SuperMarioBros-1-1-v0")
    env = gym.make(ENV_ID, view="rgb", actions="controller", frame_skip=1, sticky=0, max_idle_frames=0, patience=None)
    stock.reset()
    env.reset()
    names = ("x_pos", "y_pos", "coins", "score", "time", "life", "status", "world", "flag_get")
    for buttons in route.buttons:
        (screen, _, ended, _, info), (stock_screen, _, stock_ended, _, stock_info) = (
            env.step(buttons),
            stock.step(buttons),
        )
        assert [info[name] for name in names] == [stock_info[name] for name in names]
        assert np.array_equal(screen, stock_screen)
        assert np.array_equal(env.unwrapped.ram, stock.unwrapped.ram)
        assert ended == stock_ended
        if ended:
            break
    assert info["flag_get"]


def test_the_tutorials_wrappers_and_a_video():
    env = gym.wrappers.RecordVideo(gym.make(ENV_ID, view="rgb", render_mode="rgb_array", max_steps=5), "videos")
    env = gym.wrappers.ResizeObservation(gym.wrappers.GrayscaleObservation(env), (84, 84))
    env = gym.wrappers.FrameStackObservation(env, 4)
    env.reset(seed=0)
    observation, _, terminated, truncated, _ = play(env, [2] * 5)[-1]
    env.close()
    assert (observation.shape, terminated, truncated) == ((4, 84, 84), False, True)
    with av.open(next(Path("videos").glob("*.mp4"))) as video:
        assert (video.streams.video[0].frames, video.streams.video[0].average_rate) == (6, 50 / 4)


@pytest.mark.parametrize("view", ["follow", "state"])
def test_rendering_shows_the_screen_and_changes_no_observation(view):
    rendered, plain = make_vec("1-1", 2, view=view, render_mode="rgb_array"), make_vec("1-1", 2, view=view)
    screens = make_vec("1-1", 2, view="rgb")
    firsts = [envs.reset(seed=0)[0] for envs in (rendered, plain, screens)]
    assert np.array_equal(rendered.render(), firsts[2])
    for actions in plan(40, 2):
        assert np.array_equal(rendered.step(actions)[0], plain.step(actions)[0])
        assert np.array_equal(screens.step(actions)[0], rendered.render())
    assert plain.render() is None


def test_the_window_shows_each_game():
    envs = gym.make_vec(ENV_ID, 3, view="rgb", render_mode="human")
    envs.reset(seed=0)
    screens = envs.step([2, 1, 3])[0]
    shown = pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)
    assert np.array_equal([shown[:240, :256], shown[:240, 256:], shown[240:, :256]], screens)
    envs.close()
    assert pygame.display.get_surface() is None


@pytest.mark.parametrize("mode", AutoresetMode)
def test_the_batch_is_what_gymnasium_makes_of_single_games(mode):
    ours = gym.make_vec(ENV_ID, 3, autoreset_mode=mode, **SHORT)
    theirs = gym.make_vec(ENV_ID, 3, "sync", {"autoreset_mode": mode}, **SHORT)
    assert ours.metadata == theirs.metadata
    assert (ours.observation_space, ours.action_space) == (theirs.observation_space, theirs.action_space)

    def both(call):
        (*got, got_info), (*wanted, wanted_info) = call(ours), call(theirs)
        assert all(map(np.array_equal, got, wanted))
        assert_same_info(got_info, wanted_info)
        return got

    both(lambda envs: envs.reset(seed=SEEDS))
    ends = np.zeros(2)
    for step, actions in enumerate(plan(150, 3)):
        *_, terminated, truncated = both(lambda envs, actions=actions: envs.step(actions))
        ends += terminated.sum(), truncated.sum()
        mask = (terminated | truncated) & (mode is AutoresetMode.DISABLED) | [step == 50, False, False]
        if mask.any():
            seeds = [5 if step == 50 else None, None, None]
            both(lambda envs, mask=mask, seeds=seeds: envs.reset(seed=seeds, options={"reset_mask": mask}))
    assert ends.all()


def test_each_maker_has_its_own_default():
    assert gym.make_vec(ENV_ID, 2).metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP
    envs = make_vec("1-1", 2, max_steps=1)
    assert envs.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP
    envs.reset()
    info = envs.step([0, 0])[4]
    assert info["reason"].tolist() == info["final_info"]["reason"].tolist() == ["limit", "limit"]


def test_one_seed_is_one_stream_for_all_the_games():
    envs, random = make_vec("1-1", 4), np.random.default_rng(9)
    envs.reset(seed=[*SEEDS, 1])
    idle_frames = envs.reset(seed=9)[1]["idle_frames"]
    assert idle_frames.tolist() == [random.integers(31) for _ in range(4)]
    assert np.array_equal(envs.step([2] * 4)[4]["buttons"][:, 0] == 0, random.random((4, 4))[:, 0] < 0.25)


def test_practice_repeats_from_a_list_of_seeds():
    runs = []
    for _ in range(2):
        envs = gym.make_vec(ENV_ID, 3, view="state", routes=True, practice=True)
        envs.reset(seed=SEEDS)
        runs.append(play(envs, plan(200, 3)))
    assert data_equivalence(*runs, exact=True)
    assert any(info["practice"].any() for *_, info in runs[0])


@pytest.mark.filterwarnings("ignore:.*fork")
def test_games_in_other_processes_are_the_same_games():
    ours, theirs = gym.make_vec(ENV_ID, 2), gym.make_vec(ENV_ID, 2, "async")
    ours.reset(seed=[4, 5])
    theirs.reset(seed=4)
    assert np.array_equal(play(ours, plan(20, 2))[-1][0], play(theirs, plan(20, 2))[-1][0])
    theirs.close()


VECTOR_WRAPPERS = {
    "FilterObservation": ({"previous_action": True}, [["observation"]]),
    "FlattenObservation": ({"previous_action": True}, []),
    "GrayscaleObservation": ({"view": "rgb"}, []),
    "ResizeObservation": ({"view": "rgb"}, [(32, 32)]),
    "ReshapeObservation": ({}, [(336, 84)]),
    "RescaleObservation": ({}, [np.uint8(0), np.uint8(127)]),
    "DtypeObservation": ({}, [np.float32]),
    "NormalizeObservation": ({"view": "state"}, []),
    "TransformObservation": ({}, [np.invert]),
    "VectorizeTransformObservation": ({}, [gym.wrappers.FlattenObservation]),
    "TransformAction": ({}, [lambda actions: 5 - actions]),
    "TransformReward": ({}, [np.sign]),
    "ClipReward": ({}, [0, 0.01]),
    "NormalizeReward": ({}, []),
    "RecordEpisodeStatistics": ({}, []),
    "DictInfoToList": ({"autoreset_mode": AutoresetMode.SAME_STEP}, []),
    "HumanRendering": ({"render_mode": "rgb_array", "frame_skip": 1}, []),
    "RecordVideo": ({"render_mode": "rgb_array"}, ["videos"]),
}


@pytest.mark.filterwarnings("ignore:.*Overwriting existing videos")
@pytest.mark.parametrize("name", VECTOR_WRAPPERS)
def test_a_vector_wrapper_does_what_it_does_to_gymnasium_s_own_batch(name):
    options, arguments = VECTOR_WRAPPERS[name]
    options = options | {"max_idle_frames": 2, "max_episode_steps": 4}
    mode = {"autoreset_mode": options.pop("autoreset_mode", AutoresetMode.NEXT_STEP)}
    results = []
    for batch in (gym.make_vec(ENV_ID, 3, **mode, **options), gym.make_vec(ENV_ID, 3, "sync", mode, **options)):
        envs = getattr(vector, name)(batch, *arguments)
        envs.reset(seed=SEEDS)
        steps = play(envs, plan(6, 3))
        assert all(step[0] in envs.observation_space for step in steps)
        assert steps[3][3].all()
        results.append(steps)
        envs.close()
    for ours, theirs in zip(*results, strict=True):
        assert data_equivalence(ours[0], theirs[0], exact=True)
        assert np.allclose(ours[1:4], theirs[1:4])
        if name == "DictInfoToList":
            assert list(map(set, ours[4])) == list(map(set, theirs[4]))


def test_without_text_everything_becomes_a_tensor():
    envs = vector.NumpyToTorch(gym.make_vec(ENV_ID, 2, text_info=False))
    envs.reset(seed=0)
    observation, _, _, _, info = envs.step(torch.tensor([2, 2]))
    assert (observation.dtype, info["life"].tolist()) == (torch.uint8, [2, 2])
    assert "status" not in gym.make(ENV_ID, text_info=False).reset()[1]


@pytest.mark.parametrize("seed", [0, SEEDS])
def test_a_restored_batch_repeats_itself_in_any_environment_like_it(seed):
    envs, other = (make_vec(num_envs=3, autoreset_mode="NextStep", **SHORT) for _ in range(2))
    envs.reset(seed=seed)
    seen = play(envs, plan(32, 3))[-1][0]
    snapshot, actions = envs.snapshot(), plan(60, 3)
    assert not snapshot.playing.all()
    first = play(envs, actions)
    for again, saved in ((envs, snapshot), (envs, snapshot), (other, pickle.loads(pickle.dumps(snapshot)))):
        assert np.array_equal(again.restore(saved)[0], seen)
        assert data_equivalence(play(again, actions), first, exact=True)


@pytest.mark.parametrize("engine", ["fast", "nes-py"])
def test_a_single_game_goes_back_to_before_its_death(engine):
    env = gym.make(ENV_ID, engine=engine, render_mode="rgb_array")
    env.reset(seed=0)
    play(env, [2] * 15)
    snapshot, screen = env.unwrapped.snapshot(), env.render()

    def run_to_the_end():
        steps = [env.step(2)]
        while not steps[-1][2]:
            steps.append(env.step(2))
        return steps

    first = run_to_the_end()
    with pytest.raises(RuntimeError, match="call reset"):
        env.step(2)
    env.unwrapped.restore(snapshot)
    assert np.array_equal(env.render(), screen)
    assert data_equivalence(run_to_the_end(), first, exact=True)


def test_episodes_begin_from_a_snapshot_or_a_named_stage():
    envs = make_vec(num_envs=3, **SHORT)
    assert envs.reset(seed=0, options={"stage": ["1-2", 0, "1-1"]})[1]["stage"].tolist() == [1, 0, 0]
    observations, *_, info = play(envs, [[2, 2, 0]] * 10)[-1]
    begun, begun_info = envs.reset(options={"snapshot": envs.snapshot(1)})
    assert (begun == observations[1]).all()
    assert (begun_info["x_pos"] == info["x_pos"][1]).all()
    assert not begun_info["steps"].any()


def test_writing_to_ram_changes_the_game():
    env = gym.make(ENV_ID)
    env.reset(seed=0)
    env.unwrapped.ram[0x075A] = 7
    assert env.step(0)[4]["life"] == 7


def _begun(games=2, **options):
    envs = make_vec(num_envs=games, max_idle_frames=0, **options)
    envs.reset(seed=0)
    return envs


def _over():
    envs = _begun(max_steps=1, autoreset_mode="Disabled")
    envs.step([0, 0])
    return envs


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: make_vec(render_mode="ansi"), "rgb_array, human"),
        (lambda: make_vec(autoreset_mode="next_step"), "NextStep"),
        (lambda: make_vec(max_steps=0), "max_steps must be"),
        (lambda: gym.make(ENV_ID, num_envs=2), "does not take num_envs"),
        (lambda: make_vec(num_envs=2).reset(options={"reset_mask": [True, False]}), "first reset"),
        (lambda: _begun().reset(options={"reset_mask": [1, 0]}), "2 booleans"),
        (lambda: _begun().reset(seed=[1]), "each of the 2 games"),
        (lambda: _begun().reset(seed=[1, -1]), "from 0 up"),
        (lambda: _begun().reset(options={"stage": "4-1"}), "Choose from 1-1"),
        (lambda: _begun().reset(options={"stage": [0, 1]}), "from 0 to 0"),
        (lambda: _begun().reset(options={"snapshot": _over().snapshot()}), "game that is over"),
        (lambda: _begun().snapshot(2), "from 0 to 1"),
        (lambda: _begun().restore({}), "what snapshot"),
        (lambda: _begun().restore(_begun(3).snapshot()), "holds 3 games, not 2"),
        (lambda: _begun().restore(_begun(stage="1-2").snapshot()), "1-2 as its stage"),
        (lambda: _begun().restore(_begun(view="full").snapshot()), "view"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_the_cleanrl_example_trains(monkeypatch, capsys, request):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    monkeypatch.setattr("sys.argv", ["cleanrl_loop.py", "--steps", "2048"])
    runpy.run_path(ROOT / "examples" / "cleanrl_loop.py", run_name="__main__")
    assert "2,048 steps: mean return" in capsys.readouterr().out
