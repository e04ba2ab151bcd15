import cv2
import gymnasium
import numpy as np
import pytest
from conftest import DATA, random_actions
from hypothesis import given
from hypothesis import strategies as st

from mario_agent.formats.routes import load_routes
from mario_agent.training.defaults import resolve
from wrappers import frames, make_vec
from wrappers.actions import ACTION_SETS, buttons_of
from wrappers.engines import palette
from wrappers.errors import InputError
from wrappers.game import memory
from wrappers.game.cartridges import load_cartridge
from wrappers.game.danger import closeness
from wrappers.game.ends import End
from wrappers.game.stages import ALL_STAGES, Stage, parse_stages
from wrappers.noise import sticky_buttons
from wrappers.practice.routes import trails_of
from wrappers.reward import PIXELS_PER_REWARD, REACH, DistanceReward, SurvivalReward

ROUTES = load_routes(DATA / "routes.json")
STAND, RUN, JUMP_RIGHT = 0, 2, 5
QUIET = {"sticky": 0, "max_idle_frames": 0}


def first_episode(envs, choose):
    envs.reset(seed=0)
    for step in range(5000):
        _, rewards, terminated, truncated, info = envs.step([choose(step)])
        if terminated[0] or truncated[0]:
            return step + 1, rewards[0], terminated[0], info["reason"][0]
    raise AssertionError("the episode never ended")


def follow_route(envs, buttons):
    envs.reset(seed=0)
    steps = np.frombuffer(buttons + buttons[-1:] * (-len(buttons) % 4), np.uint8).reshape(-1, 1, 4)
    return [envs.simulator.play(np.array([0]), step.copy()) for step in steps]


@pytest.mark.parametrize("view", ["follow", "full"])
def test_it_is_a_gymnasium_vector_environment_of_stacked_frames(view):
    envs = make_vec("1-1", 3, view=view)
    assert isinstance(envs, gymnasium.vector.VectorEnv)
    assert envs.single_action_space.n == 6
    first, _ = envs.reset(seed=0)
    assert first.shape == (3, 4, 84, 84)
    assert envs.observation_space.contains(first)
    assert (first == first[:, :1]).all()
    seen = [first, *(envs.step([JUMP_RIGHT] * 3)[0] for _ in range(6))]
    np.testing.assert_array_equal(seen[-1][:, :3], seen[-2][:, 1:])
    assert len({observation.tobytes() for observation in seen}) == len(seen)  # none is a live buffer


def test_the_follow_view_keeps_mario_in_place_and_bright():
    envs = make_vec("1-1,3-1,1-2,2-2,1-4", 20)
    envs.reset(seed=0)
    for _ in range(18):
        newest = envs.step([RUN] * 20)[0][:, -1]
    assert (newest[:, 36:45, 20:29].max(axis=(1, 2)) > 130).all()


@pytest.mark.parametrize(
    ("options", "action", "reason", "terminated", "reward"),
    [
        ({}, RUN, "death", True, -1),
        ({}, STAND, "stuck", True, -1),
        ({"patience": None}, STAND, "time", True, -1),
        ({"max_steps": 7}, STAND, "limit", False, 0),
    ],
)
def test_every_ending_has_its_reason(options, action, reason, terminated, reward):
    outcome = first_episode(make_vec("1-1", 1, **QUIET, **options), lambda _: action)
    assert outcome[1:] == (pytest.approx(reward, abs=0.3), terminated, reason)


def test_whatever_the_discount_waiting_to_be_stuck_costs_what_dying_does():
    """If it cost less, an agent would learn to stand in front of a hard jump."""
    for flags in (
        {},
        {"stage": "all", "algo": "ppo", "device": "cpu"},
        {"gamma": 0.99},
        {"gamma": 0.9, "end_reward": 3},
    ):
        settings = resolve(flags | {"objective": "distance"})
        envs = make_vec("1-1", 1, **settings.model_dump(include={"waiting_cost", "end_reward", "patience"}))
        envs.reset(seed=0)
        rewards = [envs.step([STAND])[1][0] for _ in range(settings.patience + 1)]
        discounted = np.dot(rewards, settings.gamma ** np.arange(len(rewards)))
        assert discounted == pytest.approx(-settings.end_reward, abs=0.01 * settings.end_reward)


def test_running_into_a_goomba_costs_extra_in_the_last_steps_alone():
    plain, wary = (make_vec("1-1", 1, near_miss_cost=cost, **QUIET) for cost in (0, 0.5))
    plain.reset(seed=0), wary.reset(seed=0)
    costs, dead = [], False
    while not dead:
        _, reward, dead, *_ = plain.step([RUN])
        costs.append((reward - wary.step([RUN])[1])[0])
    assert not any(costs[:-3])
    assert 0 < max(costs) <= 0.5


@pytest.mark.parametrize(
    ("kind", "state", "gap", "expected"),
    [
        (memory.GOOMBA, 0, 0, 1),
        (memory.GOOMBA, 0, 3, 0.75),
        (memory.GOOMBA, 0, 12, 0),
        (memory.GOOMBA, memory.LAST_STOMPED, 0, 0),
        (memory.HAMMER_BROTHER, memory.FIRST_STOMPED, 6, 0.5),
        (memory.BOWSER, 0, 6, 0.5),
        (memory.BOWSER, memory.DEFEATED, 6, 0),
        (memory.FIRST_LIFT, 0, 0, 0),
    ],
)
def test_only_what_can_kill_is_close(kind, state, gap, expected):
    ram = np.zeros((1, 2048), np.uint8)
    ram[0, [memory.PLAYER_STATE, memory.Y_PAGE, memory.ENEMY_ALIVE]] = memory.IN_CONTROL, 1, 1
    ram[0, [memory.ENEMY_KIND, memory.ENEMY_STATE]] = kind, state
    for box in ((60 + gap, 100, 80, 112), (20, 100, 50 - gap, 112), (50, 70, 60, 100 - gap)):
        ram[0, memory.PLAYER_BOX : memory.ENEMY_BOX + 4] = 50, 100, 60, 112, *box
        assert closeness(ram)[0] == expected


def test_standing_still_is_stuck_after_exactly_its_patience():
    assert first_episode(make_vec("1-1", 1, patience=50), lambda _: STAND)[0] == 51


def test_water_and_lifts_earn_more_patience():
    assert first_episode(make_vec("2-2", 1, patience=20, **QUIET), lambda _: STAND)[0] > 40
    envs = make_vec("1-3", 1)
    envs.reset(seed=0)
    ram, nothing = envs.simulator.engine.ram, np.zeros(1, np.int32)
    for step in np.frombuffer(ROUTES[Stage(1, 3)].buttons[:400], np.uint8).reshape(-1, 1, 4):
        envs.simulator.play(np.array([0]), step.copy())
        if 0x25 in ram[0, memory.ENEMY_KIND : memory.ENEMY_KIND + 5]:
            break
    assert sum(not envs.simulator.stuck.update(ram, nothing)[1][0] for _ in range(300)) > 190


@pytest.mark.parametrize("stage", ALL_STAGES, ids=str)
def test_good_play_is_never_stuck_and_is_paid_for_its_ground_alone(stage):
    envs = make_vec(str(stage), 1, routes=ROUTES, **QUIET)
    outcomes = follow_route(envs, ROUTES[stage].buttons)
    rewards = np.concatenate([DistanceReward(1, 0, 0, 1).reward(outcome, None) for outcome in outcomes])
    ends = np.concatenate([outcome.end for outcome in outcomes])
    assert ends[-1] == End.FLAG
    assert not ends[:-1].any()
    assert rewards.min() >= 0
    assert rewards[:-1].max() <= (6 if ROUTES[stage].maze else 1)  # no windfall at a pipe
    assert rewards[-30:-1].sum() > 1  # and no silence after one
    assert rewards.sum() == pytest.approx(envs.simulator.progress.distance[0] / PIXELS_PER_REWARD + 1, abs=0.01)
    length = memory.area_length(envs.simulator.engine.ram[0], load_cartridge().program)
    assert abs(length - envs.simulator.progress.x[0]) < 32


@pytest.mark.parametrize("stage", [Stage(4, 4), Stage(7, 4), Stage(8, 4)], ids=str)
def test_a_mazes_trail_goes_all_the_way_to_the_axe(stage):
    """The last jump, over Bowser, has no landing."""
    trails = trails_of({stage: ROUTES[stage]}, load_cartridge())
    envs = make_vec(str(stage), 1, routes=ROUTES, **QUIET)
    follow_route(envs, ROUTES[stage].buttons)
    assert abs(trails[stage].points["x"][-1] - envs.simulator.progress.x[0]) <= 16


def test_a_mazes_wrong_corridor_earns_nothing_and_ends_the_episode():
    furthest = {}
    for name, routes in {"plain": {}, "trail": ROUTES}.items():
        envs = make_vec("4-4", 32, routes=routes)
        envs.reset(seed=0)
        paid_below, furthest[name] = 0, 0
        for actions in random_actions(np.random.default_rng(0), 150, 32).repeat(3, axis=0):
            before = envs.simulator.progress.distance.copy()
            *_, info = envs.step(actions)
            ram = envs.simulator.engine.ram
            below = (
                memory.has_footing(ram)
                & (memory.y_position(ram) > 128)
                & (abs(info["x"] - 750) < 370)
                & (info["end"] == 0)
            )
            paid_below += (info["distance"] - before)[below].sum()
            furthest[name] = max(furthest[name], info["x"][below].max(initial=0))
        assert (paid_below == 0) == (name == "trail")
    assert furthest["trail"] < 750 < furthest["plain"]  # the last hole into that corridor is at 560


def test_the_end_of_an_episode_gives_its_last_observation_and_a_fresh_one():
    envs = make_vec("1-1", 1, **QUIET)
    first = previous = envs.reset(seed=0)[0]
    while not (step := envs.step([RUN]))[2][0]:
        previous = step[0]
    np.testing.assert_array_equal(step[0], first)
    np.testing.assert_array_equal(step[4]["final_obs"][0][:3], previous[0, 1:])


def test_seeds_decide_the_episodes_and_threads_do_not():
    def play(seed, threads):
        envs = make_vec("all", 8, threads=threads)
        envs.reset(seed=seed)
        return np.array([envs.step(actions)[0] for actions in random_actions(np.random.default_rng(0), 60, 8)])

    assert np.array_equal(play(1, 1), play(1, 3))
    assert not np.array_equal(play(1, 1), play(2, 1))


def test_idle_frames_cover_0_to_30():
    envs = make_vec("1-1", 400)
    assert set(envs.reset(seed=0)[1]["idle_frames"]) == set(range(31))


def test_buttons_stick_a_quarter_of_the_time_on_each_frame():
    draws = np.random.default_rng(0).random((40_000, 4))
    buttons = sticky_buttons(np.ones((40_000, 4), np.uint8), np.zeros(40_000, np.uint8), draws, 0.25)
    np.testing.assert_allclose((buttons == 0).mean(axis=0), 0.25 ** np.arange(1, 5), atol=0.006)


def test_the_library_action_sets_are_the_librarys():
    from gym_super_mario_bros import actions
    from nes_py.wrappers import JoypadSpace

    theirs = {
        "right-only": actions.RIGHT_ONLY,
        "simple": actions.SIMPLE_MOVEMENT,
        "complex": actions.COMPLEX_MOVEMENT,
    }
    for name, movements in theirs.items():
        assert ACTION_SETS[name] == tuple(sum(JoypadSpace._button_map[key] for key in keys) for keys in movements)
        assert ACTION_SETS[name] == buttons_of(movements)


@pytest.mark.parametrize(
    "options",
    [
        {"stage": "9-1"},
        {"num_envs": 0},
        {"num_envs": 10**9},
        {"frame_skip": 1.5},
        {"max_idle_frames": 10**9},
        {"view": "x"},
        {"engine": "x"},
        {"sticky": 1},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(InputError):
        make_vec(**options)


@pytest.mark.parametrize("actions", [[6, 0], [-1, 0], [0], [1.0, 2.0], [True, False]])
def test_bad_actions_are_refused(actions):
    envs = make_vec(num_envs=2)
    envs.reset()
    with pytest.raises(InputError):
        envs.step(actions)


@given(st.lists(st.sampled_from(ALL_STAGES), min_size=1, unique=True), st.sampled_from([",", ", ", " "]))
def test_stage_lists_read_back(stages, separator):
    assert parse_stages(separator.join(map(str, stages))) == tuple(stages)


def test_the_full_view_is_opencvs_gray_and_area_resize():
    pictures = np.random.default_rng(0).integers(64, size=(3, 240, 256), dtype=np.uint8)
    for frame, picture in zip(frames.full(pictures, None, np.arange(3))[0], pictures, strict=True):
        gray = cv2.cvtColor(palette.to_rgb(picture), cv2.COLOR_RGB2GRAY)
        gaps = abs(frame.astype(int) - cv2.resize(gray, (84, 84), interpolation=cv2.INTER_AREA))
        assert gaps.max() <= 1  # a half may round either way
        assert gaps.mean() < 0.01


def test_a_list_of_stages():
    assert make_vec(["1-1", "World 4-2"], 1).stages == (Stage(1, 1), Stage(4, 2))


def test_a_whole_game_charges_each_death_and_counts_the_next_lifes_ground():
    envs, rewards, reasons = make_vec("1-1", 1, whole_game=True, end_reward=5, **QUIET), [], []
    envs.reset(seed=0)
    while not any(reasons):
        _, reward, _, _, info = envs.step([RUN])
        rewards.append(reward[0])
        reasons.append(info["reason"][0])
    assert reasons[-1] == "death"
    assert sum(reward < -4 for reward in rewards) == 3
    assert 700 < info["distance"][0] < 900  # three times to the first Goomba


def test_a_whole_game_pays_for_a_flag_and_goes_on_paying_after_it():
    envs = make_vec("1-1", 1, whole_game=True, **QUIET)
    outcomes = follow_route(envs, ROUTES[Stage(1, 1)].buttons)
    assert [(outcome.won[0], outcome.end[0]) for outcome in outcomes[-2:]] == [(False, 0), (True, 0)]
    assert sum(envs.step([RUN])[1][0] for _ in range(15)) > 1


def test_a_reset_mask_resets_those_games_alone():
    envs = make_vec("1-1", 2, **QUIET)
    first, _ = envs.reset(seed=0)
    for _ in range(10):
        later = envs.step([RUN, RUN])[0]
    mixed, _ = envs.reset(options={"reset_mask": np.array([True, False])})
    np.testing.assert_array_equal(mixed, [first[0], later[1]])


def test_a_stages_first_start_leaves_live_games_alone_and_takes_nothing_from_them():
    used, fresh = (make_vec("1-1,1-2", 1, view="steady") for _ in range(2))
    used.reset(seed=0, options={"stage": [0]})
    for _ in range(10):
        used.step([JUMP_RIGHT])
    before = used.simulator.snapshot()
    np.testing.assert_equal(used.starts.after_idling(1), fresh.starts.after_idling(1))
    np.testing.assert_equal(used.simulator.snapshot(), before)


def test_under_the_survival_objective_a_return_is_the_probability_of_getting_through():
    outcomes, objective = follow_route(make_vec("1-1", 1, **QUIET), ROUTES[Stage(1, 1)].buttons), SurvivalReward(0)

    def worth(steps):
        total = 0
        for outcome in reversed(steps):
            discount = objective.discount(outcome, None)[0] * (not outcome.end[0])
            total = objective.reward(outcome, None)[0] + discount * total
        return total

    assert worth(outcomes) == pytest.approx(1, abs=1e-5)
    gained = sum(outcome.gained[0] for outcome in outcomes[:30])
    assert worth(outcomes[:30]) == pytest.approx(1 - np.exp(-gained / REACH), abs=1e-5)  # as if it died there
