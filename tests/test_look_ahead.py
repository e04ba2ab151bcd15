"""Look-ahead, on the real emulator."""

from contextlib import closing
from itertools import islice

import numpy as np
import pygame
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mario_agent
from mario_agent.calls import Playing
from mario_agent.environments import make_envs
from mario_agent.evaluation import count_clears, play_episodes
from mario_agent.policies.look_ahead import LookAhead
from mario_agent.policies.look_ahead.futures import draw_luck
from mario_agent.policies.look_ahead.plans import HORIZON, NETWORK, vary
from mario_agent.policies.networks import Greedy
from mario_agent.stepping import Stepper
from mario_agent.viewing import dashboard
from mario_agent.viewing.shows import make_show
from wrappers.controller import Controller
from wrappers.engines import make_engine
from wrappers.game import memory
from wrappers.game.ends import End
from wrappers.practice.search import GAMES, Quest, find_way


@pytest.fixture(scope="module")
def teacher():
    return mario_agent.load("teacher")


def begin(agent, stage, seed=0):
    envs = make_envs(agent.settings, agent.parts, 1, autoreset=False, stage=stage, patience=None)
    envs.reset(seed=seed)
    return envs


def always(agent, action):
    """The same agent, but its network wants only this."""
    agent.network.head.weight.data.zero_()
    agent.network.head.bias.data.copy_(agent.network.head.bias.new_tensor(np.arange(7) == action))
    return agent


def test_it_clears_a_game_that_the_network_alone_cannot(teacher):
    alone, helped = (play_episodes(teacher, 2, "L1-1,L1-3", look_ahead=on) for on in (False, True))
    assert count_clears(alone) <= 1
    assert count_clears(helped) >= 3


def test_a_network_that_stands_still_is_led_on_by_the_wider_search():
    idler = always(mario_agent.load("teacher"), 0)
    [episode] = play_episodes(idler, 1, "1-1", look_ahead=True, max_steps=250)
    assert episode.distance > 500


def test_it_works_from_pixels_and_q_values(tiny_run):
    [episode] = play_episodes(mario_agent.load(tiny_run), 1, look_ahead=True, max_steps=90)
    assert episode.steps == 90
    assert episode.distance > 150


def test_it_never_sees_the_real_games_noise(teacher):
    """Two games that differ only in the noise to come get the same look, and their noise is left as it was."""
    looks = []
    for noise_seed in (1, 2):
        envs = begin(teacher, "8-3")
        list(islice(Stepper(envs).play(LookAhead(teacher.network, envs, seed=0)), 20))
        envs.np_random = np.random.default_rng(noise_seed)
        policy = LookAhead(teacher.network, envs, seed=1)
        policy(envs.observe())
        looks.append([future.path.tolist() for future in policy.planners[0].futures])
        assert envs.np_random.random() == np.random.default_rng(noise_seed).random()
    assert looks[0] == looks[1]
    assert len({str(path) for path in looks[0]}) > 1  # the copies have noise of their own


def test_a_seed_gives_the_same_episodes_on_any_cores_and_either_engine(teacher):
    def buttons(**options):
        return [each.buttons for each in play_episodes(teacher, 2, "5-3", look_ahead=True, max_steps=60, **options)]

    assert buttons(cores=1) == buttons(cores=2) == buttons(engine="nes-py")


def test_the_copies_buttons_stick_as_often_as_the_games():
    controller, count = Controller("run", 4, 0.25), 4096
    draws = controller.draws_for((np.arange(count) + 0.5) / count)
    stuck = controller.press(np.full(count, 2), np.zeros(count, np.uint8), draws) == 0
    assert stuck.mean(axis=0).tolist() == [0.25, 0.25**2, 0.25**3, 0.25**4]


@given(st.lists(st.integers(NETWORK, 1), max_size=60), st.integers(1, HORIZON), st.integers(0, 1000))
def test_a_variant_is_a_plan_of_the_agents_own_actions(plan, steps, seed):
    variant = vary(
        np.array(plan, np.int64),
        np.ones(steps, np.int64),
        np.array([0x80, 0x81], np.uint8),
        np.random.default_rng(seed),
    )
    assert variant.dtype == np.int64
    assert set(variant.tolist()) <= {NETWORK, 0, 1}


def test_everything_says_that_it_was_on(cli):
    tested = cli("evaluate", "--look-ahead", "--stage", "1-4", "--episodes", 1, "--json")
    assert "teacher" in tested.result["weights"]
    assert tested.result["look_ahead"]
    assert "with look-ahead, not the standard test" in tested.out
    assert not cli("evaluate", "teacher", "--stage", "1-4", "--episodes", 1, "--json").result["look_ahead"]

    played = cli("play", "--look-ahead", "--stage", "1-4", "--headless", "--record", "kept.json", "--json")
    replayed = cli("play", "--route", "kept.json", "--headless", "--engine", "nes-py", "--json")
    assert played.result["episodes"] == replayed.result["episodes"]
    assert played.result["episodes"][0]["end"] == "flag"
    assert replayed.result["look_ahead"]
    assert "look-ahead" in replayed.out


def test_it_is_refused_where_no_agent_plays(cli):
    assert "--look-ahead does not go with --human" in cli("play", "--look-ahead", "--human", status=2).err


def show_of(agent, **options):
    return closing(make_show(Playing(look_ahead=True, **options), agent))


def advance(show, frames, keyboard=None):
    for _ in range(frames):
        show.mark()
        show.advance(keyboard)
    return next(iter(show.recordings().values())).buttons


def test_the_window_draws_safe_and_fatal_futures():
    surface, seen = pygame.Surface(dashboard.SIZE), set()
    with show_of(always(mario_agent.load("teacher"), 2), stage="1-1") as show:  # it would run into the first goomba
        for _ in range(30):
            advance(show, 4)
            show.draw(surface)
            playfield = pygame.surfarray.array3d(surface)[:512, 300:440]
            seen |= {color for color in (dashboard.SAFE, dashboard.FATAL) if (playfield == color).all(axis=2).any()}
        assert show.scene().label == "look-ahead, reads RAM"
        assert not show.end
    assert len(seen) == 2


def test_rewinding_gives_no_second_try_and_it_plays_on_after_a_person(teacher):
    with show_of(teacher, stage="1-4") as show:
        first = advance(show, 100)
        for _ in range(10):
            show.rewind()
        assert advance(show, 40) == first
        advance(show, 3, keyboard=0)
        while not show.end:
            show.advance()
        assert show.end == "flag"


def test_a_whole_game_goes_on_from_stage_to_stage(teacher):
    with show_of(teacher, game=True) as show:
        while show.scene().stage != "1-3":
            show.advance()
        assert show.scene().lives >= 3


def test_a_flag_counts_wherever_in_the_games_code_a_frame_ends(teacher):
    """That point drifts in a long game. At some, the engine never sees Mario on the pole, and plays on into 1-2."""
    one, many = begin(teacher, "1-1"), make_envs(teacher.settings, teacher.parts, 128, autoreset=False, stage="1-1")
    for step in Stepper(one).play(LookAhead(teacher.network, one, 0)):
        if step.info["x"][0] > 3100:
            break
    many.reset(seed=0)
    simulator, random = many.simulator, np.random.default_rng(0)
    simulator.restore(slice(None), one.simulator.snapshot(0))
    for game in range(many.num_envs):
        simulator.engine.reshuffle(game, random)
    consoles = simulator.engine.state.copy()

    steps = Stepper(many).play(Greedy(teacher.network, many))
    ends = {game: episode.end for step in steps for game, episode in step.ended.items()}
    missed = memory.stage_number(simulator.ram).nonzero()[0]
    assert {ends[game] for game in missed} == {End.FLAG}
    engine = make_engine("fast", GAMES, simulator.setup.cartridge)
    assert find_way(engine, Quest(consoles[missed[:1]], many.controller), 15, random, lambda: False)


@given(st.integers(0, 1000))
def test_a_whole_step_of_stuck_buttons_is_tried_at_each_near_step(seed):
    draws = Controller("run", 4, 0.25).draws_for(draw_luck(8, 12, np.random.default_rng(seed)))
    assert (draws[:, :12] == 0).all(axis=2).any(axis=0).all()
