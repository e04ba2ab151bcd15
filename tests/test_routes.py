from itertools import islice
from pathlib import Path

import gym_super_mario_bros
import numpy as np
import pytest
from conftest import DATA
from mario_agent.training.curriculum import PLACE
from mario_agent.training.route_starts import STRETCH, STRETCHES, RouteStarts
from wrappers.progress import TRAIL_POINT, Progress, Trail, distance_in

from mario_agent.config import Settings
from mario_agent.formats.routes import load_routes
from mario_agent.stepping import Episode, Stepper
from mario_agent.training.collector import make_training_envs
from wrappers.game import memory
from wrappers.game.ends import End
from wrappers.game.stages import Stage
from wrappers.practice.routes import trails_of

ROUTES = load_routes(DATA / "routes.json")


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


def run_right(settings, routes, steps):
    """The first observation, x and stage of each episode, and all that the curriculum called whole."""
    envs, curriculum = make_training_envs(settings, routes, 1, None)
    stepper, starts, whole = Stepper(envs, envs.reset(seed=0)[0]), [], []
    for _, step in zip(
        range(steps), stepper.play(lambda _, previous: {"action": np.full_like(previous, 2)}), strict=False
    ):
        whole += curriculum.observe(step)
        starts += [
            (step.observations[index].copy(), envs.simulator.progress.x[index], envs.stage[index])
            for index in step.ended
        ]
    return starts, whole


def test_episodes_start_on_the_route_with_its_real_frames():
    stage = Stage(1, 1)
    starts, _ = run_right(Settings(route_starts=0.8, retry_starts=0), {stage: ROUTES[stage]}, 200)
    later = [stack for stack, x, _ in starts if x > 100]
    assert len(later) / len(starts) == pytest.approx(0.8, abs=0.12)
    assert all(not np.array_equal(stack[0], stack[3]) for stack in later)


def test_episodes_start_shortly_before_failures_and_count_towards_no_clear_rate():
    starts, whole = run_right(Settings(route_starts=0, retry_starts=0.6), {}, 300)
    assert {episode.end for episode in whole} == {End.DEATH}
    retries = [x for _, x, _ in starts if x > 40]
    assert len(retries) > 20
    assert max(retries) < min(episode.x for episode in whole) - 100
    assert len(whole) < len(starts) - len(retries) / 2


def test_a_retry_begins_before_the_game_stopped_getting_anywhere():
    envs, curriculum = make_training_envs(
        Settings(num_envs=1, retry_starts=1, route_starts=0, noise=False), {}, 1, None
    )
    actions = iter([2] * 8 + [0] * 200)
    for step in Stepper(envs, envs.reset(seed=0)[0]).play(lambda *_: {"action": np.array([next(actions)])}):
        curriculum.observe(step)
        if step.ended:
            break
    assert step.ended[0].end == End.STUCK
    envs.restore(0, envs.next_start(0))
    assert 40 < envs.simulator.progress.x[0] < step.ended[0].x


@pytest.mark.parametrize("share", [0, 1])
def test_reshuffling_changes_what_the_same_buttons_meet(share):
    """2-4 begins with fireballs that leap at random."""
    settings = Settings(stage="2-4", noise=False, route_starts=0, retry_starts=0, patience=30, reshuffle=share)
    envs, curriculum = make_training_envs(settings, {}, 1, None)
    stepper = Stepper(envs, envs.reset(seed=0)[0])
    for step in islice(stepper.play(lambda *_: {"action": 2 * (stepper.totals[0] < 12)}), 90):
        curriculum.observe(step)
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
    points = trails_of({stage: ROUTES[stage]}, None)[stage].points
    mouths = points["x"][:-1][abs(np.diff(points["x"])) > 2000]
    assert mouths == pytest.approx([3648, 1068], abs=12)
    assert abs(points["x"][points["x"] < 3000].max() - 2436) <= 12  # the pipe above the hidden block


def test_weak_stages_get_more_practice():
    envs, curriculum = make_training_envs(Settings(stage="1-1,1-2"), {}, 1, None)
    envs.reset(seed=0)
    curriculum.state()["arrays"]["clear_rate"][:] = (1, 0)
    assert np.mean([envs.next_start(0)["stage"] for _ in range(300)]) > 0.8


def failing_at(places, **settings):
    """The distances at which 1-1's episodes then begin, after a failure at each of `places` along its route."""
    stage = Stage(1, 1)
    envs, curriculum = make_training_envs(Settings(num_envs=1, **settings), {stage: ROUTES[stage]}, 1, None)
    envs.reset(seed=0)
    route = {distance_in(start["progress"]): start for start in curriculum._route.starts[0]}
    state = curriculum.state()
    for distance in places:
        place = distance // PLACE
        for name, rows in state["retries"].items():
            rows[0, place] = route[min(each for each in route if each >= distance)][name]
        state["arrays"]["need"][0, place] += 1
    curriculum.restore(state | {"ticks": 1})
    return lambda: distance_in(envs.next_start(0)["progress"])


def test_a_place_that_fails_often_does_not_crowd_out_one_that_failed_once():
    start = failing_at([500] * 50 + [2000], retry_starts=0.999, route_starts=0.001)
    distances = np.array([start() for _ in range(80)])
    assert (distances[:10] < 1000).mean() >= 0.8
    assert (distances > 1000).mean() > 0.25


def ending(end, distance):
    return Episode("1-1", end, steps=1, reward=0, distance=distance, area=0, x=0, y=0, stages_cleared=0)


def test_starts_on_the_route_gather_where_the_agent_fails():
    stage = Stage(1, 1)
    settings = Settings(num_envs=1, route_starts=1, retry_starts=0)
    envs, curriculum = make_training_envs(settings, {stage: ROUTES[stage]}, 1, None)
    envs.reset(seed=0)
    curriculum.restore(curriculum.state() | {"ticks": 1})
    for _ in range(50):
        curriculum._route.observe(0, 0, ending(End.DEATH, 2000))
        curriculum._route.observe(0, 2100, ending(End.FLAG, 3100))
    distances = np.array([distance_in(envs.next_start(0)["progress"]) for _ in range(300)])
    assert ((distances > 1800) & (distances < 2100)).mean() > 0.7  # a tenth of the stage
    assert distances.min() < 1000 < 2500 < distances.max()


def test_a_stretchs_risk_is_the_chance_of_failing_soon_after_it():
    route = RouteStarts(1, {})
    for _ in range(50):
        route.observe(0, 0, ending(End.STUCK, 1000))
        route.observe(0, 0, ending(End.FLAG, 2000))
        route.observe(0, 3000, ending(End.LIMIT, 3600))  # cut off, so nothing is known of its last stretches
        route.observe(0, 5000, ending(End.DEATH, 50_000))
    expected = {500: 0, 950: 0.5, 1990: 0, 3100: 0, STRETCH * (STRETCHES - 1): 1}
    assert {at: route.risk[0, at // STRETCH] for at in expected} == pytest.approx(expected, abs=0.03)
    assert route.risk[0, 2500 // STRETCH] == route.risk[0, 3590 // STRETCH] == 0.5


def test_a_death_in_a_stages_first_steps_is_practiced_too():
    """8-4 begins above lava."""
    envs, curriculum = make_training_envs(Settings(stage="8-4", num_envs=1, noise=False), {}, 1, None)
    for step in Stepper(envs, envs.reset(seed=0)[0]).play(lambda *_: {"action": np.array([2])}):
        curriculum.observe(step)
        if step.ended:
            break
    starts = [envs.next_start(0) for _ in range(20)]
    assert any(start["step_limit"] for start in starts)
    assert {distance_in(start["progress"]) for start in starts} == {0}


def test_retries_saved_in_turn_are_all_still_drawn():
    """Checkpoints of version 0.2.0 hold 24 retries a stage, and a count of failures."""
    envs, curriculum = make_training_envs(Settings(num_envs=1, retry_starts=1, route_starts=0), {}, 1, None)
    envs.reset(seed=0)
    state = curriculum.state()
    state["retries"] = {name: rows[:, :24].copy() for name, rows in state["retries"].items()}
    state["retries"]["idle_frames"][0] = 100 + np.arange(24)
    for newer in ("need", "risk", "began_at"):
        del state["arrays"][newer]
    for failures in (3, 500):
        curriculum.restore(state | {"arrays": state["arrays"] | {"failures": np.array([failures])}})
        assert {int(envs.next_start(0)["idle_frames"]) - 100 for _ in range(400)} == set(range(min(failures, 24)))
