"""Causes of lost episodes, their replays, recordings, rewinding and the game's own scenes."""

import json
from pathlib import Path

import av
import numpy as np
import pygame
import pytest
from conftest import DATA, TINY

import mario_agent
from mario_agent.agent import Agent, build_network
from mario_agent.calls import Playing
from mario_agent.formats.routes import add_route, load_routes
from mario_agent.formats.weights import save_agent
from mario_agent.parts import Parts
from mario_agent.training.defaults import resolve
from mario_agent.viewing.attention import saliency
from mario_agent.viewing.canvas import Canvas
from mario_agent.viewing.shows import make_show
from mario_agent.viewing.sight import draw_sight
from wrappers.actions import LEFT, RIGHT, A, B
from wrappers.errors import InputError
from wrappers.game import memory
from wrappers.game.cartridges import load_cartridge
from wrappers.game.causes import CauseFinder
from wrappers.game.stages import Stage, parse_stages
from wrappers.simulator import Setup, Simulator

RUN, JUMP = bytes([RIGHT | B]), bytes([RIGHT | A | B])


def route(stage):
    return load_routes(DATA / "routes.json")[parse_stages(stage)[0]].buttons


def failure_of(stage, buttons, then=RUN, patience=None, prepare=lambda step, ram: None):
    """Plays `buttons`, and `then` over and over until the episode ends."""
    simulator, finder = Simulator(Setup(parse_stages(stage), load_cartridge(), patience=patience), 1), CauseFinder(1)
    simulator.engine.boot(0, parse_stages(stage)[0])
    simulator.begin(0, 0)
    frames = np.frombuffer(buttons + then * (24_000 // len(then)), np.uint8)
    for step in range(len(frames) // 4):
        prepare(step, simulator.ram[0])
        end = simulator.play(np.array([0]), frames[None, 4 * step : 4 * step + 4].copy()).end
        finder.observe(simulator.ram, end)
        if end[0]:
            break
    [failure] = finder.failures[0]
    return failure


def test_enemies_fire_and_pits_are_told_apart():
    assert failure_of("1-1", b"").cause == "goomba"
    assert failure_of("3-2", b"").cause == "koopa"
    # A route that stops jumping runs into whatever comes next.
    falls = [failure_of("1-1", route("1-1")[:frames]) for frames in range(360, 440, 8)]
    assert {1100 <= fall.x + 8 <= 1136 for fall in falls if fall.cause == "pit" and fall.x < 1300} == {True}
    assert "fire" in {failure_of("1-4", route("1-4")[:frames], b"\0", 200).cause for frames in range(160, 400, 20)}


def test_running_out_of_time_is_blamed_on_a_standstill_if_there_was_one():
    def clock_at(digits):
        def prepare(step, ram):
            if step == 0:
                ram[memory.CLOCK : memory.CLOCK + 3] = digits

        return prepare

    assert failure_of("1-1", route("1-1"), prepare=clock_at((0, 1, 0))).cause == "clock"
    assert failure_of("1-4", b"", bytes([LEFT]), prepare=clock_at((0, 6, 0))).cause == "stuck"
    assert failure_of("1-4", b"", bytes([LEFT]), patience=20).cause == "stuck"


def test_a_maze_that_sends_mario_back_is_a_wrong_turn():
    leaps = JUMP * 28 + RUN * 4
    found = {failure_of("4-4", route("4-4")[:frames], leaps, 60).cause for frames in range(100, 900, 100)}
    assert "wrong turn" in found


def test_evaluate_counts_a_cause_for_every_lost_episode(cli):
    tested = cli("evaluate", "pretrained", "--stage", "8-3", "--episodes", 6, "--sticky", 0.7, "--cores", 1, "--json")
    figures = tested.result["stages"]["8-3"]
    assert sum(figures["causes"].values()) == 6 - figures["clears"] > 0
    assert all(f"{count} {cause}" in tested.out for cause, count in figures["causes"].items())
    assert "enemy" not in figures["causes"]


def test_a_whole_game_has_a_cause_for_each_life():
    agent = mario_agent.load()
    agent.network.head.bias[2] += 100  # it only runs to the right
    assert mario_agent.evaluate(agent, game=True, episodes=2, cores=1)["game"]["causes"] == {"goomba": 6}


def test_failures_are_shown_from_shortly_before_their_ends(cli):
    agent = mario_agent.load()
    agent.network.head.bias[2] += 100
    save_agent(agent, Path("runner.safetensors"))
    flags = ("--stage", "4-1", "--failures", "--episodes", 2, "--video", "lost.mp4", "--json")
    played = cli("play", "runner.safetensors", *flags).result["episodes"]
    assert [(episode["player"], bool(episode["cause"])) for episode in played] == [("agent", True)] * 2
    assert all(episode["seconds"] > 4 for episode in played)
    with av.open("lost.mp4") as video:
        seconds = sum(min(episode["seconds"], 4) + 1 for episode in played)
        assert video.streams.video[0].frames == pytest.approx(50 * seconds, abs=12)


def test_a_recording_replays_exactly_on_either_engine_and_says_that_its_agent_reads_ram(cli):
    cli("train", *TINY, "--view", "state", "--steps", 64, "--out", "state")
    agent = mario_agent.load("state")
    agent.network.head.bias[2] += 100  # it only runs to the right
    save_agent(agent, Path("state/best.safetensors"))
    played = cli("play", "state", "--stage", "1-4", "--record", "new/kept.json", "--headless", "--json")
    assert played.result["reads_ram"]
    for engine in ("fast", "nes-py"):
        again = cli("play", "--route", "new/kept.json", "--headless", "--engine", engine, "--json")
        assert again.result["episodes"] == played.result["episodes"]
        assert "(agent, reads RAM)" in again.out
    assert make_show(Playing(), None, Path("new/kept.json")).scene().label == "recording: agent, reads RAM"

    show = make_show(Playing(), mario_agent.load("state"))
    show.advance()
    show.shows_attention = True
    show.draw(pygame.Surface(show.size))
    assert show.scene().label == "the agent reads RAM"
    assert show.scene().heat.pixels[..., 3].max() > 200


def play_on(show, frames, keyboard=None):
    for _ in range(frames):
        if not show.end:
            show.mark()
            show.advance(keyboard)


def picture_of(show):
    show.draw(surface := pygame.Surface(show.size))
    return pygame.surfarray.array3d(surface)


@pytest.mark.parametrize("engine", ["fast", "nes-py"])
def test_rewinding_gives_an_agent_no_second_try_and_undoes_a_takeover(engine):
    show = make_show(Playing(stage="1-1", engine=engine), mario_agent.load())
    play_on(show, 120)
    straight, picture = show.recordings(), picture_of(show)
    play_on(show, 20, keyboard=LEFT)
    assert show.recordings()[Stage(1, 1)].made_by == "agent and person"
    for _ in range(20):
        show.rewind()
    play_on(show, 60)
    assert show.recordings() == straight
    assert np.array_equal(picture_of(show), picture)


def test_a_recording_of_both_replays_the_same_pictures_after_a_rewind():
    show = make_show(Playing(stage="1-1", seed=3), mario_agent.load())
    play_on(show, 40)
    play_on(show, 500, keyboard=RIGHT)
    assert show.end == "death"
    for _ in range(10):
        show.rewind()
    play_on(show, 30, keyboard=A)
    add_route(Path("both.json"), Stage(1, 1), show.recordings()[Stage(1, 1)])
    replay = make_show(Playing(), None, Path("both.json"))
    play_on(replay, 1000)
    assert (replay.end, replay.scene().label) == ("stopped", "recording: agent and person")
    assert np.array_equal(replay.scene().picture, show.scene().picture)


def scene_length(show):
    pictures = []
    while show.advance_cutscene():
        pictures.append(show.scene().picture)
    assert not pictures or len(np.unique(pictures[-1])) > 4  # it stops before the screen goes blank
    return len(pictures) / show.fps


@pytest.mark.parametrize("engine", ["fast", "nes-py"])
def test_the_death_scene_is_shown_and_changes_nothing(engine):
    show = make_show(Playing(game=True, engine=engine), None)
    while show.scene().lives in (3, None) or not show.recordings():
        show.advance(RIGHT | B)
    before = show.results(), show.recordings()
    assert 2 < scene_length(show) < 6
    assert (show.results(), show.recordings()) == before


@pytest.mark.parametrize("stage", ["1-1", "1-4"])
def test_a_route_of_format_1_is_search_and_ends_in_the_games_own_scene(stage):
    show = make_show(Playing(stage=stage), None, DATA / "routes.json")
    while not show.end:
        show.advance()
    assert (show.end, show.scene().label) == ("flag", "search, not an agent")
    assert 5 < scene_length(show) < 19


def test_attention_falls_where_the_network_looks():
    settings = resolve({"view": "follow"})
    agent = Agent(build_network(settings, Parts(), (4, 84, 84), 6, "q").requires_grad_(False), settings)
    weights = agent.network.features.weight
    side = round((weights.shape[1] / agent.network.encoder.convolutions[-1].out_channels) ** 0.5)
    weights.view(len(weights), side, -1)[:, 1:] = 0  # it is blind but for the top of its view
    show = make_show(Playing(stage="1-2"), agent)
    play_on(show, 1)
    strength = saliency(agent, show.scene().thought)
    assert strength[: len(strength) // 2].max() == 1
    assert strength[-len(strength) // 3 :].max() == 0


def test_the_panel_fits_frames_of_any_size():
    frames = np.full((1, 2, 60, 120), 255, np.uint8)
    canvas = Canvas(pygame.Surface((300, 300)), (300, 300))
    assert draw_sight(canvas, 0, 0, {"frames": frames}) == (0, 0, 168, 84)


def test_a_recording_replaces_nothing_but_a_recording(cli):
    routes, notes = Path("routes.json"), Path("notes.json")
    routes.write_bytes((DATA / "routes.json").read_bytes())
    notes.write_text("{}")
    assert "routes from search" in cli("play", "--headless", "--record", routes, status=2).err
    assert "not from mario-agent" in cli("play", "--headless", "--record", notes, status=2).err
    assert (routes.read_bytes(), notes.read_text()) == ((DATA / "routes.json").read_bytes(), "{}")

    found = load_routes(routes)[Stage(1, 1)]
    add_route(Path("mine.json"), Stage(1, 1), found._replace(made_by="person", buttons=RUN, end="stopped"))
    with pytest.raises(InputError, match="holds recordings"):
        add_route(Path("mine.json"), Stage(1, 1), found)
    notes.write_text(json.dumps({"version": 2, "stages": {"1-1": {"buttons": [1], "maze": False, "made_by": "god"}}}))
    assert "god" in cli("play", "--route", notes, "--headless", status=2).err
