"""The report in a real browser, and its CSV file and figure."""

import csv
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import DATA, TINY, need
from PIL import Image
from playwright.sync_api import sync_playwright

import mario_agent
from mario_agent.cli import main
from mario_agent.config import Settings
from mario_agent.evaluation import record
from mario_agent.formats import runs
from mario_agent.formats.routes import load_routes
from mario_agent.formats.weights import save_agent
from mario_agent.stepping import Episode
from mario_agent.viewing.report.scenery import STRIP, Replayer
from wrappers.game.cartridges import load_cartridge
from wrappers.game.causes import Failure
from wrappers.game.ends import End
from wrappers.game.stages import Stage

HOSTILE = "=<img src=x onerror=alert(1)> <b>$a_b$ %{x} & 走"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=need("chromium"), args=quiet)


@pytest.fixture
def visit(browser):
    """Opens a report, and at the end makes sure that it fetched nothing and raised nothing."""
    trouble, pages = [], []

    def open_page(path, **options):
        pages.append(page := browser.new_page(**options))
        page.on("request", lambda sent: sent.url.startswith(("data:", "blob:", "file:")) or trouble.append(sent.url))
        page.on("console", lambda message: message.type != "error" or trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error))
        page.goto(Path(path).absolute().as_uri())
        if page.locator(".chart").count():
            page.wait_for_selector("body[data-drawn]", timeout=90_000)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert trouble == []


def made_up_run(folder, rate=lambda steps: min(steps / 128_000, 1), steps=128_000, every=4_000, **settings):
    """Settings and metrics alone, with a check in every eighth row."""
    folder = Path(folder)
    runs.write_settings(folder, Settings(**settings))
    rows = []
    for number, step in enumerate(range(every, steps + 1, every), start=1):
        row = {"steps": step, "seconds": step / 1000, "episodes": 30 * number, "clear_rate": 0.6, "loss": 1 / number}
        if number % 8 == 0:
            row |= {"check_clear_rate": rate(step), "check_reward": 50 * rate(step)}
            row |= {"check_value": 12 * rate(step), "check_return": 10 * rate(step)}
        rows.append(row)
    rows.append({"steps": steps + 1, "seconds": steps / 1000, "episodes": rows[-1]["episodes"] + 1, "clear_rate": 0.0})
    (folder / runs.METRICS).write_text("\n".join(map(json.dumps, rows)))
    return folder


def experiment():
    for seed, share in enumerate((0.5, 0.6, 1.0)):
        made_up_run(f"ddqn/seed-{seed}", lambda steps, s=share: s * steps / 128_000, seed=seed, cores=seed + 1)
    made_up_run("ppo", algo="ppo", learning_rate=0.01)
    return "ddqn", "ppo"


def traces(page, chart):
    return page.evaluate("name => document.getElementById(name).data", chart)


def hover_at(page, chart, x):
    plot = page.locator(f"#{chart}")
    plot.scroll_into_view_if_needed()
    across = plot.evaluate("(plot, x) => plot._fullLayout.xaxis.d2p(x) + plot._fullLayout.xaxis._offset", x)
    plot.hover(position={"x": across, "y": 120})
    page.wait_for_selector(f"#{chart} .hoverlayer .legend")
    return plot.locator(".hoverlayer").text_content()


def test_seeds_share_a_mean_and_a_band_and_the_settings_that_differ_come_first(cli, visit):
    cli("report", *experiment())
    page = visit("report.html")
    assert page.locator("#clear-rate .legendtext").all_text_contents() == ["ddqn", "ppo"]
    hovered = hover_at(page, "clear-rate", 64_000)
    assert "64,000" in hovered
    assert "ddqn: 35% (25% to 50%, 3 runs)" in hovered
    assert "ppo: 50%" in hovered
    assert [trace.get("fill") for trace in traces(page, "clear-rate")] == [None, "tonexty", None, None]
    assert "ddqn, return earned" in page.locator("#value .legendtext").all_text_contents()
    differing = page.locator("#differing td:first-child").all_text_contents()
    assert [name.strip() for name in differing] == ["algo", "learning_rate", "cores", "seed"]

    page.check("#training")
    page.select_option("#across", "seconds")
    training = traces(page, "clear-rate")[-1]
    assert training["x"][-1] == 128
    assert training["y"][-1] > 0.55  # the last row's one lost episode is no collapse

    with page.expect_download() as download:
        page.locator(".save").first.click()
    picture = np.asarray(Image.open(download.value.path()).convert("RGB"))
    legend = picture[-80:].reshape(-1, 3).tolist()
    assert [0x00, 0x72, 0xB2] in legend
    assert [0xD5, 0x5E, 0x00] in legend


def test_a_dozen_long_runs_are_legible_on_a_phone_in_the_dark_and_on_paper(cli, visit):
    for number in range(12):
        made_up_run(f"runs/{number}", steps=50_000_000, every=20_000, algo="ppo", gamma=0.9 + number / 200)
    cli("report", "runs")
    assert Path("runs/report.html").stat().st_size < 5e6
    page = visit("runs/report.html", viewport={"width": 390, "height": 800}, color_scheme="dark")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert "target_sync" not in page.text_content("body")  # PPO has no use for it
    chart = page.locator("#clear-rate").bounding_box()
    labels = [label.bounding_box() for label in page.locator("#clear-rate .legendtext").all()]
    assert len(labels) == 12
    assert all(box["height"] >= 12 and box["y"] + box["height"] <= chart["y"] + chart["height"] for box in labels)
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(22, 24, 28)"
    assert page.evaluate("document.getElementById('clear-rate').layout.paper_bgcolor") == "#16181c"

    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.evaluate("document.getElementById('clear-rate').layout.paper_bgcolor") == "#fff"
    assert page.locator(".dot").first.evaluate("dot => getComputedStyle(dot).printColorAdjust") == "exact"
    assert page.locator("details:not([open])").count() == 0


def test_a_run_that_never_clears_has_its_failures_with_causes_and_clips(cli, visit, tiny_run):
    cli("report", tiny_run, "--out", "pages/run.html")
    assert Path("pages/run.html").stat().st_size < 5e6
    page = visit("pages/run.html")
    assert "Did not meet its target, a clear rate of 95%" in page.inner_text("#summary")
    assert sum(map(int, page.locator(".mark").all_text_contents())) == 2
    page.locator(".mark").first.click()
    assert re.match(r"\d × (goomba|stuck) on 1-1, overworld", page.inner_text("dialog h4"))  # noqa: RUF001
    page.wait_for_function("() => document.querySelector('dialog video').currentTime > 0")
    assert 3 <= page.evaluate("document.querySelector('dialog video').duration") <= 4


def test_a_weights_file_of_32_stages_has_maps_that_count_zoom_and_scroll(cli, visit):
    episodes = []
    for stage, route in load_routes(DATA / "routes.json").items():
        episodes.append(Episode(str(stage), End.FLAG, 1, 0.0, buttons=route.buttons))
    for x in (1100, 1102, 1104, 1106, 1108, 1110):
        lost = {"failures": [Failure("pit", 37, x, 190)]}
        episodes.append(Episode("1-1", End.DEATH, 1, 0.0, lost, episodes[0].buttons[:400]))
    agent = mario_agent.load()
    agent.notes["check"] = record(episodes)
    save_agent(agent, Path("all.safetensors"))
    cli("report", "all.safetensors", "--csv", "stages.csv")
    assert Path("report.html").stat().st_size < 25e6
    assert read_csv("stages.csv")[0]["lost_to_pit"] == "6"

    page = visit("report.html")
    assert page.locator(".stage").count() == 32
    assert page.locator(".mark").all_text_contents() == ["6"]
    areas = [title.partition(",")[0] for title in page.locator("#run-0-1-2 .area").all_text_contents()]
    assert areas == ["Underground", "Overworld"]
    first = page.locator(".map").first
    page.wait_for_function("() => document.querySelector('.map').scrollLeft > 0")  # to the commonest failure
    assert first.bounding_box()["height"] >= 208
    width = first.evaluate("map => map.scrollWidth")
    page.get_by_label("Zoom in").first.click()
    assert first.evaluate("map => map.scrollWidth") == pytest.approx(1.5 * width, abs=2)


def test_a_map_has_no_enemies_and_no_seams():
    strips = {}
    Replayer(load_cartridge()).survey(Stage(1, 1), load_routes(DATA / "routes.json")[Stage(1, 1)].buttons, strips)
    # Goombas walk along all of this ground, where the bushes and pipes have none of their brown.
    row = np.hstack([strips[37, column] for column in range(16, 56)])
    assert 0x17 not in row[160:176]
    assert np.array_equal(row[176:], np.tile(row[176:, :STRIP], 40))


def test_pretrained_plays_episodes_for_its_report(cli):
    cli("report", "pretrained", "--stage", "1-4", "--episodes", 2)
    page = Path("report.html").read_text(encoding="utf-8")
    assert "played for this report" in page
    assert "Castle, x from 0" in page


def test_other_environments_and_met_targets(cli, visit):
    small = ("--warmup", 32, "--batch-size", 16, "--steps", 600, "--check-every", 300, "--cores", 1, "--no-report")
    cli("train", "--env", "CartPole-v1", *small, "--target-reward", 5, "--out", "pole")
    cli("report", "pole", "--figure", "pole.svg")
    page = visit("pole/report.html")
    assert "Met its target, a mean reward of 5" in page.inner_text("#summary")
    assert page.locator(".chart").first.get_attribute("id") == "reward"
    assert page.locator(".map, #distance").count() == 0
    assert "near_miss_cost" not in page.text_content("body")
    assert "Reward of an episode" in Path("pole.svg").read_text(encoding="utf-8")


def test_a_streak_is_a_target_too(cli):
    cli("train", "--env", "CartPole-v1", "--episode-limit", 20, "--solved-streak", 2, "--out", "run")
    assert "Met its target, 2 clears in a row" in Path("run/report.html").read_text(encoding="utf-8")


def test_a_teacher_is_in_its_students_report_and_is_said_to_read_ram(cli):
    made_up_run("student")
    assert main(list(map(str, ["train", *TINY, "--view", "state", "--steps", 64, "--out", "student/teacher"]))) == 0
    cli("report", "student", "--csv", "both.csv")
    page = Path("student/report.html").read_text(encoding="utf-8")
    assert "teacher (reads RAM)" in page
    assert "It is no pixel agent" in page
    assert {(row["reads_ram"], "(reads RAM)" in row["group"]) for row in read_csv("both.csv")} == {
        ("False", False),
        ("True", True),
    }


def read_csv(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.filterwarnings("ignore:Glyph")
def test_users_text_stays_text_and_their_code_is_not_imported(cli, visit):
    name = HOSTILE.replace("<", "(").replace(">", ")")  # Windows allows neither in a folder's name
    Path("planted.py").write_text("open('imported', 'w')")
    made_up_run(name, algo=HOSTILE + "</script>", encoder="planted.py:Encoder", transform="planted")
    cli("report", name, "--out", "report.html", "--csv", "numbers.csv", "--figure", "figure.svg")
    page = visit("report.html")
    assert HOSTILE in page.inner_text("#summary")
    assert page.locator("#clear-rate .legendtext").text_content() == HOSTILE + "</script>"
    assert HOSTILE in hover_at(page, "clear-rate", 64_000)
    assert page.locator("img, b").count() == 0
    rows = read_csv("numbers.csv")
    assert (rows[0]["run"], rows[15]["steps"], rows[15]["check_clear_rate"]) == (f"'{name}", "64000", "0.5")
    assert "$a_b$" in Path("figure.svg").read_text(encoding="utf-8")
    assert not Path("imported").exists()


def test_a_figure_is_vector_and_outputs_replace_only_their_own_kind(cli):
    cli("report", *experiment(), "--figure", "paper/figure.pdf")
    figure = Path("paper/figure.pdf").read_bytes()
    assert figure.startswith(b"%PDF")
    assert b"/Subtype /Image" not in figure
    before = Path("ppo/settings.toml").read_bytes()
    for flag, suffix in (("--out", ".html"), ("--csv", ".csv"), ("--figure", ".pdf")):
        assert suffix in cli("report", "ppo", flag, "ppo/settings.toml", status=2).err
    assert Path("ppo/settings.toml").read_bytes() == before


def test_a_check_that_makes_no_sense_is_refused(cli):
    agent = mario_agent.load()
    agent.notes["check"] = {"stages": {}}
    save_agent(agent, Path("odd.safetensors"))
    assert "is damaged" in cli("report", "odd.safetensors", status=2).err


def test_a_run_of_format_1_gets_its_failures_too(cli):
    shutil.copytree(DATA / "format-1" / "oldest", "old")
    cli("report", "old", "--episodes", 2)
    assert "Why it loses" in Path("old/report.html").read_text(encoding="utf-8")


def test_training_writes_metrics_and_a_report(cli):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    cli("train", *TINY, "--report", "--steps", 400, "--out", "run")
    assert "Where episodes end" in Path("run/report.html").read_text(encoding="utf-8")
    assert EventAccumulator("run/tensorboard").Reload().Scalars("loss")[-1].step == 416
