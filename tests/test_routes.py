"""Routes, and where training episodes begin."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gym_super_mario_bros
import numpy as np
import pytest
from conftest import DATA, TINY, same_weights, weights_of

from mario_agent.formats.routes import add_route, load_routes, save_routes
from wrappers import make_vec, state
from wrappers.game import memory
from wrappers.game.cartridges import load_cartridge
from wrappers.game.ends import End
from wrappers.game.progress import Progress, distance_in
from wrappers.game.stages import Stage
from wrappers.game.trails import TRAIL_POINT, Trail
from wrappers.practice.curriculum import Practice
from wrappers.practice.retries import PLACE
from wrappers.practice.route_starts import STRETCH, STRETCHES, RouteStarts
from wrappers.practice.routes import Route, trails_of

ROUTES = load_routes(DATA / "routes.json")
STAND, RUN = 0, 2
QUIET = {"sticky": 0, "max_idle_frames": 0}


def test_solve_finds_routes_that_win_on_the_stock_environment(cli):
    stages = cli("solve", "--stage", "1-2,4-4", "--seed", 1, "--json").result["stages"]
    for name, route in stages.items():
        env = gym_super_mario_bros.make(f"SuperMarioBros-{name}-v0")
        env.reset()
        info = [env.step(buttons)[4] for buttons in route["buttons"]][-1]
        assert info["flag_get"]
        assert f"{info['world']}-{info['stage']}" == name
        assert len(route["buttons"]) < 30 * 60  # no dithering
    cli("solve", "--stage", "1-4")
    saved = load_routes(Path("checkpoints/routes.json"))
    assert {str(stage): route.maze for stage, route in saved.items()} == {
        "1-2": False,
        "1-4": False,
        "4-4": True,
    }


def test_a_route_is_shown_as_search(cli):
    played = cli("play", "--route", DATA / "routes.json", "--stage", "8-4", "--headless", "--json")
    assert [(each["player"], each["end"]) for each in played.result["episodes"]] == [("search", "flag")]


def test_solvers_that_share_a_file_lose_no_route():
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda stage: add_route(Path("new/routes.json"), stage, ROUTES[stage]), ROUTES))
    assert load_routes(Path("new/routes.json")) == ROUTES


def practicing(stage="1-1", games=32, routes=ROUTES, options=None, **shares):
    envs = make_vec(stage, games, routes=routes, practice=Practice(**shares), **options or {})
    envs.reset(seed=0)
    return envs


def run_right(envs, steps):
    """The first observation and x of each new episode, and the x at which each whole one died."""
    starts, deaths = [], []
    for _ in range(steps):
        observations, *_, info = envs.step([RUN] * envs.num_envs)
        for index in info["end"].nonzero()[0]:
            starts.append((observations[index], envs.simulator.progress.x[index]))
            if not info["practice"][index]:
                assert info["end"][index] == End.DEATH
                deaths.append(info["x"][index])
    return starts, deaths


def next_starts(envs, count):
    """The facts at the beginning of so many episodes of game 0."""
    facts = [envs.reset()[1] for _ in range(count)]
    return {name: np.array([each[name][0] for each in facts]) for name in ("stage", "distance", "practice", "x")}


def test_episodes_start_on_the_route_with_its_real_frames():
    starts, _ = run_right(practicing(route_starts=0.8, retry_starts=0), 200)
    later = [stack for stack, x in starts if x > 100]
    assert len(later) / len(starts) == pytest.approx(0.8, abs=0.12)
    assert all(not np.array_equal(stack[0], stack[3]) for stack in later)


def test_exploring_starts_find_mario_slowed_down_where_the_route_only_runs():
    def share_slow(exploring):
        shares = {"route_starts": 1, "retry_starts": 0, "exploring_starts": exploring}
        envs = practicing("5-3", 200, options={"view": "state"}, **shares)
        envs.step([RUN] * 200)
        states, info = envs.reset()
        assert info["practice"].all()
        assert not info["steps"].any()
        _, mario, _ = state.split(states)
        return np.mean(mario[:, 0] < 0.5)  # a quarter of his top speed

    assert share_slow(0) < 0.1
    assert share_slow(1) > 0.25


def test_exploring_starts_are_the_same_on_both_engines():
    def states_on(engine):
        options = {"view": "state", "engine": engine}
        envs = practicing(games=1, routes={}, options=options, route_starts=0, retry_starts=1, exploring_starts=1)
        envs.starts.retries.add(0, 0, envs.simulator.snapshot(0))
        return np.concatenate([envs.reset()[0] for _ in range(4)])

    states = states_on("fast")
    assert len(np.unique(states, axis=0)) > 2
    assert np.array_equal(states, states_on("nes-py"))


def test_an_exploring_start_disturbs_no_other_game():
    envs = practicing(games=2, route_starts=1, retry_starts=0, exploring_starts=1)
    envs.step([RUN, RUN])
    before = envs.simulator.snapshot(1)
    envs.reset(options={"reset_mask": np.array([True, False])})
    assert all(rows.tobytes() == before[name].tobytes() for name, rows in envs.simulator.snapshot(1).items())


def test_episodes_start_shortly_before_failures_and_count_towards_no_clear_rate():
    starts, deaths = run_right(practicing(routes={}, route_starts=0, retry_starts=0.6), 300)
    retries = [x for _, x in starts if x > 40]
    assert len(retries) > 20
    assert max(retries) < min(deaths) - 100
    assert len(deaths) < len(starts) - len(retries) / 2


@pytest.mark.parametrize(("priority", "share"), [(1, 3 / 4), (2, 9 / 10)])
def test_a_place_is_retried_by_a_power_of_its_need(priority, share):
    envs = practicing(games=1, routes={}, route_starts=0, retry_starts=1)
    envs.starts.retry_priority, retries = priority, envs.starts.retries
    for place in range(2):
        retries.add(0, place * PLACE, envs.simulator.snapshot(0))
    harder = []
    for _ in range(400):
        retries.need[0, :2] = 1, 3
        envs.reset()
        harder.append(retries.need[0, 1] < 3)  # a visit lowers it
    assert np.mean(harder) == pytest.approx(share, abs=0.06)


def test_a_retry_begins_before_the_game_stopped_getting_anywhere():
    envs = practicing(games=1, routes={}, options=QUIET, retry_starts=1, route_starts=0)
    for action in [RUN] * 8 + [STAND] * 200:
        if (info := envs.step([action])[4])["end"][0]:
            break
    assert info["end"][0] == End.STUCK
    assert 40 < next_starts(envs, 1)["x"][0] < info["x"][0]


@pytest.mark.parametrize("share", [0, 1])
def test_reshuffling_changes_what_the_same_buttons_meet(share):
    """2-4 begins with fireballs that leap at random."""
    envs = practicing("2-4", routes={}, options=QUIET, route_starts=0, retry_starts=0, reshuffle=share)
    for action in [RUN] * 12 + [STAND] * 30:
        envs.step([action] * 32)
    assert (len({picture.tobytes() for picture in envs.simulator.engine.pictures}) > 4) == bool(share)


def test_a_maze_may_shift_mario_back_beside_its_exit():
    """In 8-4 the first room's x drops by four screens just before the pipe that leaves it."""
    points = np.array([(0, 1270, 64, 0, 0), (0, 275, 96, 0, 32), (0, 1848, 144, 0, 64)], TRAIL_POINT)

    def lost_at(x):
        ram, progress = np.zeros((1, 2048), np.uint8), Progress(1, [Trail(points, maze=True)])
        ram[0, [memory.X_PAGE, memory.X_PIXEL]] = divmod(x, 256)
        return progress.update(ram, np.array([0]), np.array([0]))[1][0]

    assert [lost_at(x) for x in (1150, 1260, 295, 400, 1330, 1500)] == [False, False, False, True, True, True]


def test_a_trail_leads_to_the_mouth_of_each_pipe():
    """Also where the route went down on the frame that it landed."""
    stage = Stage(8, 4)
    points = trails_of({stage: ROUTES[stage]}, load_cartridge())[stage].points
    mouths = points["x"][:-1][abs(np.diff(points["x"])) > 2000]
    assert mouths == pytest.approx([3648, 1068], abs=12)
    assert abs(points["x"][points["x"] < 3000].max() - 2436) <= 12  # the pipe above the hidden block


@pytest.mark.parametrize(("priority", "share"), [(0, 0.5), (1, 0.75), (3, 0.96)])
def test_weak_stages_get_more_practice(priority, share):
    envs = practicing("1-1,1-2", 1, {}, stage_priority=priority)
    envs.starts.clear_rate[:] = (1, 0.7)
    assert next_starts(envs, 300)["stage"].mean() == pytest.approx(share, abs=0.06)


def test_a_few_clears_show_that_a_stage_is_mastered():
    envs = practicing("1-1", 9, {})
    cleared = {"end": np.full(9, End.FLAG), "distance": np.full(9, 3000)}
    envs.starts.observe(envs.simulator, envs.simulator.facts() | cleared, np.random.default_rng(0))
    assert envs.starts.clear_rate[0] == pytest.approx(0.9)


def test_a_place_that_fails_often_does_not_crowd_out_one_that_failed_once():
    envs = practicing(games=1, retry_starts=0.999, route_starts=0.001)
    route = {distance_in(start["progress"]): start for start in envs.starts.route_starts.starts[0]}
    for distance in [500] * 50 + [2000]:
        envs.starts.retries.add(0, distance, route[min(each for each in route if each >= distance - PLACE)])
    distances = next_starts(envs, 80)["distance"]
    assert (distances[:10] < 1000).mean() >= 0.8
    assert (distances > 1000).mean() > 0.25


def test_starts_on_the_route_gather_where_the_agent_fails():
    envs = practicing(games=1, route_starts=1, retry_starts=0)
    envs.step([RUN])
    for _ in range(50):
        envs.starts.route_starts.observe(0, 0, 2000, End.DEATH)
        envs.starts.route_starts.observe(0, 2100, 3100, End.FLAG)
    distances = next_starts(envs, 300)["distance"]
    assert ((distances > 1800) & (distances < 2100)).mean() > 0.7  # a tenth of the stage
    assert distances.min() < 1000 < 2500 < distances.max()


def test_a_stretchs_risk_is_the_probability_of_failing_soon_after_it():
    route = RouteStarts(1, {})
    for _ in range(50):
        route.observe(0, 0, 1000, End.STUCK)
        route.observe(0, 0, 2000, End.FLAG)
        route.observe(0, 3000, 3600, End.LIMIT)  # cut off, so nothing is known of its last stretches
        route.observe(0, 5000, 50_000, End.DEATH)
    expected = {500: 0, 950: 0.5, 1990: 0, 3100: 0, STRETCH * (STRETCHES - 1): 1}
    assert {at: route.risk[0, at // STRETCH] for at in expected} == pytest.approx(expected, abs=0.03)
    assert route.risk[0, 2500 // STRETCH] == route.risk[0, 3590 // STRETCH] == 0.5


def test_a_death_in_a_stages_first_steps_is_practiced_too():
    """8-4 begins above lava."""
    envs = practicing("8-4", 1, {}, QUIET)
    while not envs.step([RUN])[2][0]:
        pass
    starts = next_starts(envs, 20)
    assert starts["practice"].any()
    assert not starts["distance"].any()


@pytest.mark.parametrize("ending", ["a death", "standing about"])
def test_training_practices_from_points_along_a_recording(cli, ending):
    stage = Stage(1, 2)
    played = ROUTES[stage].buttons[:500] + bytes([0x82 if ending == "a death" else 0]) * 2000
    save_routes(Path("mine.json"), {stage: Route(played, False, load_cartridge().digest)})
    envs = practicing("1-2", 1, {}, route_starts=1, retry_starts=0, recordings=load_routes(Path("mine.json")))
    envs.step([RUN])
    distances = next_starts(envs, 200)["distance"]
    assert distances.max() > 600
    assert np.bincount(distances).max() < 20

    cli("train", *TINY, "--start", "mine.json", "--steps", 640, "--out", "whole")
    cli("train", *TINY, "--start", "mine.json", "--steps", 320, "--out", "halves")
    cli("train", *TINY, "--stage", "1-2", "--steps", 640, "--out", "without")
    assert "has nothing for 1-1" in cli("train", "--start", "mine.json", "--stage", "1-1", status=2).err
    Path("mine.json").unlink()
    cli("train", "--resume", "halves", "--steps", 640)
    whole, halves, without = (weights_of(f"{run}/latest.safetensors") for run in ("whole", "halves", "without"))
    assert same_weights(whole, halves)
    assert not same_weights(whole, without)
