"""A network on the game's state, and a pixel student that learns from it."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import DATA, TINY, make_trainer, random_actions, same_weights, weights_of

import mario_agent
from mario_agent.accelerate.cells import cut_into_cells
from mario_agent.formats.metrics import read_metrics
from mario_agent.formats.routes import load_routes
from mario_agent.formats.weights import save_agent
from mario_agent.networks import eyes
from mario_agent.networks.encoders import StateEncoder
from mario_agent.parts import Parts
from mario_agent.stepping import Stepper
from mario_agent.training.defaults import resolve, resolve_from_weights
from mario_agent.training.misreading import Misreading
from mario_agent.training.teaching import choose_teacher
from wrappers import make_vec, state
from wrappers.game.stages import Stage
from wrappers.observations import as_array
from wrappers.tiles import CELL, GRID

QUICK = [*TINY, "--algo", "distill", "--teacher-steps", 8192, "--learn-every", 16, "--check-episodes", 1]


def along_route(stage, views=("tiles", "state")):
    """The observations at every step, as one batch."""
    envs = make_vec(str(stage), 1, view=views, named=True, actions="controller", sticky=0, max_idle_frames=0)
    envs.reset(seed=0)
    steps = [envs.step([buttons])[0] for buttons in load_routes(DATA / "routes.json")[stage].buttons[:800:4]]
    return {name: np.concatenate([step[name] for step in steps]) for name in steps[0]}


@pytest.mark.parametrize(("algo", "steps"), [("ppo", 120_000), ("ddqn", 64_000)])
@pytest.mark.usefixtures("short_checks")
def test_it_learns_from_the_state_view_and_is_labelled(cli, algo, steps):
    limits = ["--steps", steps, "--horizon", steps, "--check-every", steps]
    cli("train", "--view", "state", "--algo", algo, *limits, "--no-report")
    tested = cli("evaluate", "--episodes", 20, "--json")
    assert tested.result["stages"]["1-1"]["distance"] > 1400  # random play: 500
    assert tested.result["reads_ram"]
    assert "no pixel agent" in tested.out


def test_skipping_empty_rows_changes_nothing():
    states, encoder = torch.from_numpy(along_route(Stage(1, 1))["state"]), StateEncoder(256)
    terrain, mario, objects = state.split(states)
    games = torch.arange(len(states)).repeat_interleave(state.OBJECTS)
    assert objects[..., 0].any()
    torch.testing.assert_close(encoder(states), encoder.join(terrain.flatten(1), mario, objects.flatten(0, 1), games))


@pytest.mark.parametrize("stage", [Stage(1, 2), Stage(1, 4)], ids=str)
def test_a_cell_of_the_tiles_view_is_a_tile_and_slides_to_where_the_state_has_it(stage):
    """Against a black backdrop, a cell that is mostly lit is solid."""
    seen = along_route(stage)
    frames = seen["frames"][:, -1, : GRID * CELL, : GRID * CELL].reshape(-1, GRID, CELL, GRID, CELL)
    lit = torch.from_numpy((frames > 45).mean(axis=(2, 4)) > 0.5).float()
    read = eyes._slide(torch.stack([lit, lit], dim=3), torch.from_numpy(seen["focus"]))
    solid, true = (
        terrain.reshape(-1, *state.TERRAIN_SHAPE)[:, 0, :, 4:10]
        for terrain in (read, seen["state"][:, : state.TERRAIN_SIZE])
    )
    error = abs(solid.numpy() - true).mean()
    assert error < abs(solid.numpy()[:, 1:] - true[:, :-1]).mean() / 2
    assert error < abs(solid.numpy()[..., 1:] - true[..., :-1]).mean()


@pytest.mark.usefixtures("short_checks")
def test_a_student_learns_a_stage_from_the_shipped_teacher():
    agent = mario_agent.train(teacher="teacher", steps=24_000, horizon=24_000, check_every=24_000, report=False)
    figures = mario_agent.evaluate(agent, episodes=20)
    assert not figures["reads_ram"]
    assert figures["clear_rate"] >= 0.5
    assert set(agent.observation) == {"frames", "camera", "focus", "previous_action"}


def test_one_run_trains_both_and_resumes_exactly_in_either(cli):
    whole = cli("train", *QUICK, "--steps", 8192 + 640, "--out", "whole", "--json")
    assert (whole.result["teacher_steps"], whole.result["steps"]) == (8192, 8832)
    assert "teacher: Training ppo" in whole.out
    assert "has learned nothing yet" in cli("train", *QUICK, "--steps", 4096, "--out", "thirds").out
    cli("train", "--resume", "thirds", "--steps", 8192 + 320)
    assert "teacher:" not in cli("train", "--resume", "thirds", "--steps", 8192 + 640).out
    assert same_weights(weights_of("whole/latest.safetensors"), weights_of("thirds/latest.safetensors"))


def test_a_student_begins_as_its_teacher_and_keeps_a_copy_of_it(cli):
    cli("train", *TINY, "--view", "state", "--steps", 64, "--out", "mine")
    teacher = weights_of("mine")
    cli("train", "--teacher", "mine", "--steps", 1, "--check-episodes", 1, "--no-report", "--no-routes", "--out", "run")
    assert same_weights(teacher, {name: each for name, each in weights_of("run").items() if "eyes" not in name})
    assert "the teacher has hidden" in cli("train", "--teacher", "mine", "--hidden", "[8]", status=2).err
    Path("mine").rename("gone")
    cli("train", "--resume", "run", "--steps", 1024)


@pytest.mark.parametrize(("schedule_start", "source"), [(0, "teacher"), (1000, "pretrained")])
@pytest.mark.usefixtures("short_checks")
def test_a_student_keeps_its_eyes_for_a_new_teacher_and_all_of_itself_in_mid_training(cli, schedule_start, source):
    quick = ["--stage", "1-1", "--steps", 1, "--check-episodes", 1, "--no-report", "--no-routes", "--out", "run"]
    cli("train", "--init", "pretrained", "--teacher", "teacher", "--schedule-start", schedule_start, *quick)
    assert same_weights(weights_of("run"), weights_of("pretrained") | weights_of(source))


@pytest.mark.usefixtures("short_checks")
def test_with_frozen_eyes_the_rest_learns_from_reward_and_resumes_exactly(cli):
    small = ["--num-envs", 8, "--rollout", 16, "--batch-size", 64, "--check-episodes", 1, "--no-report", "--no-routes"]
    flags = ["--init", "pretrained", "--freeze-eyes", "--stage", "1-1", "--practice-steps", 8, *small]
    cli("train", *flags, "--steps", 768, "--out", "whole")
    cli("train", *flags, "--steps", 384, "--out", "halves")
    cli("train", "--resume", "halves", "--steps", 768)
    before, after = weights_of("pretrained"), weights_of("whole/latest.safetensors")
    assert same_weights(after, weights_of("halves/latest.safetensors"))
    assert all(np.array_equal(before[name], after[name]) == name.startswith("eyes") for name in before)


def test_a_student_acts_on_a_stored_reading_as_on_the_frames():
    network, observation = mario_agent.load("pretrained").network, along_route(Stage(8, 3), views=["tiles"])
    observation["previous_action"][:] = 0
    scores, from_reading = (network.predict(each)[0] for each in (observation, network.freeze_eyes()(observation)))
    assert np.mean(scores.argmax(axis=1) == from_reading.argmax(axis=1)) > 0.98


def test_an_episodes_last_observation_is_seen_as_the_others_are():
    envs = make_vec("1-1", 3, view="state", named=True, max_steps=2)
    envs.reset(seed=0)
    steps = Stepper(envs, lambda seen: {"doubled": 2 * seen["previous_action"]}).play(
        lambda _: {"action": np.arange(3)}
    )
    _, last = next(steps), next(steps)
    assert list(last.info["final_obs"]) == [{"doubled": 0}, {"doubled": 2}, {"doubled": 4}]


@pytest.mark.usefixtures("short_checks")
def test_sticky_buttons_are_for_training_alone(cli):
    """With buttons that all but never change, Mario gets nowhere in training. A check is as it always is."""
    flags = ["--init", "teacher", "--stage", "4-1", "--sticky", 0.999, "--num-envs", 32, "--learning-rate", 1e-9]
    cli("train", *flags, "--steps", 8192, "--check-episodes", 4, "--no-report", "--no-routes", "--out", "run")
    rows = read_metrics(Path("run/metrics.jsonl"))
    assert rows[-1]["distance"] < 1000 < rows[-1]["check_distance"]


def test_misreading_moves_and_hides_objects_and_invents_none():
    true = along_route(Stage(8, 2), views=["state"])
    seen = Misreading(1)(true)
    (terrain, mario, objects), (seen_terrain, seen_mario, seen_objects) = (
        state.split(each["state"]) for each in (true, seen)
    )
    present, noticed = objects[..., 0] > 0, seen_objects[..., 0] > 0
    assert np.array_equal(terrain, seen_terrain)
    assert np.array_equal(mario[:, 2:], seen_mario[:, 2:])
    assert not seen_objects[~present].any()
    assert 0.9 < noticed.sum() / present.sum() < 1
    assert abs(seen_objects - objects)[noticed][:, 1:3].mean() * state.DISTANCE_UNIT == pytest.approx(0.9, rel=0.2)
    assert np.array_equal(Misreading(1)({"state": true["state"][7:8]})["state"][0], seen["state"][7])


@pytest.mark.parametrize(("algo", "misreads"), [("ppo", True), ("distill", False)])
def test_a_teacher_learns_from_a_misread_state_and_labels_the_true_one(algo, misreads):
    trainer = make_trainer(view="state", algo=algo, misreading=1, num_envs=4, rollout=8, device="cpu")
    trainer.collector.collect(trainer.clock)
    stored = trainer.replay.observations(trainer.replay.current)["state"]
    assert np.array_equal(stored, trainer.collector.envs.observe()["state"]) != misreads
    trainer.close()


def test_the_teacher_that_a_run_trains_gets_its_noise(cli):
    cli("train", *QUICK, "--sticky", 0.35, "--misreading", 1, "--steps", 1, "--out", "run")
    settings = mario_agent.load("run/teacher").settings
    assert (settings.sticky, settings.misreading, settings.late_state) == (0.35, 1, True)


@pytest.mark.parametrize("stage", ["7-2", "all"])
def test_by_default_a_student_has_its_teachers_last_discount_and_sticky_buttons(stage):
    teacher, student = resolve({"view": "state", "stage": stage}), resolve({"algo": "distill", "stage": stage})
    assert (student.gamma, student.sticky) == (teacher.gamma_final, teacher.sticky)
    assert student.teacher_steps <= teacher.horizon


@pytest.mark.parametrize(("last_rate", "chosen"), [(0.8, "latest"), (0.5, "best"), (None, "latest")])
def test_the_newest_weights_teach_unless_they_have_become_clearly_worse(last_rate, chosen):
    agent = mario_agent.load("teacher")
    for name in ("best", "latest"):
        agent.notes = {"name": name, "check": {"interval": [0.78, 0.91]}}
        save_agent(agent, Path(f"{name}.safetensors"))
    rows = [{"steps": 1, "check_clear_rate": 0.86}, {"steps": 2, "check_clear_rate": last_rate}] if last_rate else []
    Path("metrics.jsonl").write_text("".join(json.dumps(row) + "\n" for row in [*rows, {"steps": 3}]))
    assert choose_teacher(Path()).notes["name"] == chosen


def test_a_student_that_goes_on_from_reward_drops_what_was_for_its_teacher():
    settings = resolve_from_weights({}, None, resolve({"algo": "distill", "misreading": 1}), Parts())
    assert (settings.algo, settings.misreading, settings.late_state) == ("ppo", 0, False)


def test_an_ordinary_network_can_be_the_student(cli):
    cli("train", "--teacher", "teacher", "--view", "steady", "--steps", 1024, "--check-episodes", 1, "--no-report")
    assert "eyes" not in dict(mario_agent.load(next(Path("checkpoints").iterdir())).network.named_children())


def test_a_state_network_of_another_size_learns_from_a_teacher_and_can_then_teach(cli):
    quick = ["--check-episodes", 1, "--no-report", "--no-routes"]
    cli("train", "--teacher", "teacher", "--view", "state", "--hidden", "[64]", "--steps", 8192, *quick, "--out", "own")
    losses = [row["loss"] for row in read_metrics(Path("own/metrics.jsonl")) if row.get("loss")]
    assert losses[-1] < losses[0]
    cli("train", "--teacher", "own", "--steps", 1, *quick, "--out", "student")
    student = mario_agent.load("student").network
    assert (student.features.out_features, student.eyes.cell_head.in_features) == (64, 32)  # but the eyes never shrink


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--teacher pretrained", "cannot teach"),
        ("--teacher teacher --algo ppo", "is for --algo distill"),
        ("--misreading 1", "is for --view state"),
        ("--late-state", "is for --view state"),
        ("--freeze-eyes", "needs a student to start from"),
        ("--freeze-eyes --init teacher", "needs a student to start from"),
        ("--freeze-eyes --init pretrained --teacher teacher", "is for learning from reward"),
        ("--algo distill --view state", "from pixels"),
        ("--algo distill --env CartPole-v1", "Leave out --env"),
    ],
)
def test_what_cannot_be_distilled_is_refused(cli, flags, expected):
    assert expected in cli("train", *flags.split(), status=2).err


def test_a_run_that_ends_short_of_its_target_suggests_a_teacher(cli):
    assert "--algo distill --stage 2-2" in cli("train", *TINY, "--stage", "2-2", "--steps", 32).out


@pytest.mark.parametrize(
    ("given", "algo", "view"),
    [
        ({}, "distill", "tiles"),
        ({"seed": 3, "steps": 1000, "actions": "simple", "reward": None}, "distill", "tiles"),
        ({"algo": "ddqn"}, "ddqn", "follow"),
        ({"view": "full"}, "ppo", "full"),
        ({"end_reward": 2}, "ppo", "follow"),
        ({"entropy": 0.01}, "ppo", "follow"),
        ({"convolutions": [[16, 4, 4]]}, "ppo", "follow"),
    ],
    ids=str,
)
def test_many_stages_get_a_student_unless_a_setting_would_mean_nothing_to_one(given, algo, view):
    settings = resolve({"stage": "all", "device": "cpu"} | given)
    assert (settings.algo, settings.view) == (algo, view)


def test_the_rising_discount_gives_way_to_the_users_and_to_that_of_trained_weights():
    named = resolve({"view": "state", "gamma": 0.99})
    teacher = mario_agent.load("teacher")
    inherited = resolve_from_weights({}, None, teacher.settings, Parts(), teacher.notes["steps"])
    assert [(each.gamma, each.gamma_final) for each in (named, inherited)] == [(0.99, None), (0.999, 0.999)]


def test_reading_each_distinct_cell_once_changes_nothing():
    envs = make_vec("1-1,2-2,4-4", 6, view="tiles", named=True)
    envs.reset(seed=0)
    for actions in random_actions(np.random.default_rng(0), 12, 6):
        observation = envs.step(actions)[0]
    pixels = torch.from_numpy(as_array(observation)).permute(0, 2, 3, 1)
    (distinct, places), (every, in_order) = (
        cut_into_cells(each, CELL, GRID, GRID) for each in (pixels, pixels.float())
    )
    assert torch.equal(distinct[places].float(), every[in_order])
    assert len(places.unique()) == len(every.unique(dim=0)) < len(every) / 2


@pytest.mark.parametrize(("given", "algo"), [({}, "ppo"), ({"algo": "distill"}, "distill")])
def test_a_students_weights_go_on_from_reward_unless_it_is_to_be_taught_again(given, algo):
    settings = resolve_from_weights(given, None, resolve({"algo": "distill"}), Parts())
    assert (settings.algo, settings.view, settings.objective) == (algo, "tiles", "survival")
