"""Videos, the real window under Xvfb with real key presses, and the report in a real browser."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import av
import numpy as np
import pytest
from conftest import ROOT, TINY, need, wait_for
from PIL import Image, ImageGrab
from playwright.sync_api import sync_playwright

from mario_agent.viewing.canvas import ACCENT
from mario_agent.viewing.dashboard import SIZE


def frames_of(path):
    with av.open(str(path)) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def test_an_mp4_holds_every_frame_of_a_win(cli):
    played = cli("play", "--video", "new folder/win.mp4", "--json")
    [episode], frames = played.result["episodes"], frames_of("new folder/win.mp4")
    assert "pretrained" in played.out
    assert episode["end"] == "flag"
    assert len(frames) == pytest.approx(50 * (episode["seconds"] + 1), abs=4)
    assert len({frame.tobytes() for frame in frames[100:200]}) == 100


def test_a_gif_tiles_stages_and_leaves_the_run_as_it_was(cli, tiny_run):
    def contents():
        return {path: path.stat().st_mtime_ns for path in tiny_run.rglob("*")}

    before = contents()
    played = cli("play", tiny_run, "--stage", "1-1,1-2,1-4", "--tile", "--video", "tiles.gif", "--json")
    assert [episode["stage"] for episode in played.result["episodes"]] == ["1-1", "1-2", "1-4"]
    gif = Image.open("tiles.gif")
    gif.seek(10)
    assert (gif.size, gif.info["duration"]) == ((768, 240), 40)
    assert gif.convert("RGB").getpixel((200, 40)) == (0x68, 0x88, 0xFC)
    assert contents() == before


def test_with_no_display_it_records_the_newest_run_and_says_where(spawn, tiny_run):
    shutil.copytree(tiny_run, "checkpoints/mine")
    bare = {
        name: value
        for name, value in os.environ.items()
        if "DISPLAY" not in name and not name.startswith(("SDL", "XDG"))
    }
    need("Xvfb")  # other systems always have a display
    output = spawn(ROOT / "play.py", env=bare).communicate()[0]
    assert "checkpoints/mine/best.safetensors" in output
    assert len(frames_of(output.split("Recorded ")[1].strip())) > 60


def test_follow_picks_up_new_weights(spawn):
    spawn(ROOT / "train.py", *TINY, "--save-every", 0.2, "--out", "run")
    wait_for(Path("run/latest.safetensors").exists)
    watcher = spawn(ROOT / "play.py", "run", "--follow", "--headless", "--episodes", 200)
    assert any(line.startswith("Now at step") for line in watcher.stdout)


class Desktop:
    def __init__(self, display):
        self.display, self.env = display, os.environ | {"DISPLAY": display}

    def xdotool(self, *arguments):
        return subprocess.run(
            [need("xdotool"), *map(str, arguments)], env=self.env, capture_output=True, text=True
        ).stdout.strip()

    def open(self, spawn, *arguments):
        process = spawn(ROOT / "play.py", *arguments, env=self.env)
        wait_for(lambda: self.look().any(), 60)
        self.window = self.xdotool("mousemove", 600, 400, "getmouselocation").rpartition(":")[2]
        self.xdotool("windowmove", self.window, 0, 0, "mousemove", 900, 700, "windowfocus", "--sync", self.window)
        return process

    def look(self):
        return np.asarray(ImageGrab.grab(xdisplay=self.display))

    def still(self):
        """The picture, once it has stopped changing."""

        def settled():
            before = self.look()
            time.sleep(0.4)
            return [before] if np.array_equal(before, self.look()) else None

        return wait_for(settled, 20)[0]

    def after(self, *keys):
        before = self.look()
        self.xdotool("key", *keys)
        wait_for(lambda: not np.array_equal(before, self.look()), 20)
        return self.still()

    def right_is_held(self):
        return tuple(self.look()[454, 565]) == ACCENT


@pytest.fixture
def desktop():
    server = subprocess.Popen(
        [need("Xvfb"), "-displayfd", "1", "-screen", "0", "1200x800x24", "-noreset"],
        stdout=subprocess.PIPE,
        text=True,
    )
    yield Desktop(f":{server.stdout.readline().strip()}")
    server.terminate()
    server.communicate()


def test_the_window_obeys_its_keys(desktop, spawn):
    process = desktop.open(spawn, "pretrained", "--stage", "1-1,1-2")
    time.sleep(1)
    paused = desktop.after("space")
    assert not np.array_equal(paused[:480, :512], desktop.after("period")[:480, :512])
    assert desktop.after("n")[6, 300].sum() == 0  # 1-2 is underground
    assert tuple(desktop.after("n")[6, 300]) == (0x68, 0x88, 0xFC)

    desktop.xdotool("windowsize", desktop.window, 1152, 768)
    wait_for(lambda: tuple(desktop.look()[10, 760]) == (0x68, 0x88, 0xFC))
    assert len(np.unique(desktop.still()[:720, :768].reshape(-1, 3), axis=0)) < 16  # scaled, and not blurred
    desktop.xdotool("windowsize", desktop.window, *SIZE)

    desktop.xdotool("key", "Tab", "space", "keydown", "Right")
    wait_for(desktop.right_is_held)
    desktop.xdotool("keyup", "Right")
    wait_for(lambda: not desktop.right_is_held())
    desktop.xdotool("key", "Tab", "plus", "plus", "plus")
    assert any("(agent and person)" in line for line in process.stdout)
    desktop.xdotool("key", "Escape")
    assert process.wait(30) == 0


def test_a_person_plays_alone_and_closes_the_window(desktop, spawn):
    process = desktop.open(spawn, "--human")
    desktop.xdotool("keydown", "Right", "keydown", "z")
    assert any("1-1: death" in line and "(person)" in line for line in process.stdout)
    process.terminate()  # SDL turns this into the same event as the close button
    assert process.wait(30) == 0


def test_the_report_works_offline_in_a_browser_and_names_stay_text(cli, tiny_run):
    name = "<img src=x onerror=alert(1)> $a_b$ & 走"
    shutil.copytree(tiny_run, name)
    cli("report", tiny_run, name, "--out", "pages/both.html")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        page = playwright.chromium.launch(executable_path=need("chromium"), args=quiet).new_page()
        trouble = []
        page.on(
            "request",
            lambda request: request.url.startswith(("data:", "file:")) or trouble.append(request.url),
        )
        page.on("console", lambda message: trouble.append(message.text))
        page.goto(Path("pages/both.html").absolute().as_uri())
        page.wait_for_function("document.querySelector('video').videoWidth == 256")
        assert name in page.inner_text("table")
        assert page.locator("img, script").count() == 0
        assert page.locator("#curves g[id^=axes]").count() == 10
        assert page.locator(".map circle").count() == 4
        assert "learning_rate" in page.inner_text("body")
        assert trouble == []


def test_training_writes_metrics_and_a_report(cli):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    cli("train", *TINY, "--report", "--steps", 400, "--out", "run")
    assert "Where episodes end" in Path("run/report.html").read_text(encoding="utf-8")
    assert EventAccumulator("run/tensorboard").Reload().Scalars("loss")[-1].step == 416
