"""Videos, and the real window under Xvfb with real key presses."""

import ctypes
import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import av
import numpy as np
import psutil
import pygame
import pytest
from conftest import ROOT, TINY, need, wait_for
from PIL import Image, ImageGrab

from mario_agent.commands.play import _name_a_video
from mario_agent.formats.routes import save_routes
from mario_agent.viewing.canvas import ACCENT, Canvas
from mario_agent.viewing.controls import Controls
from mario_agent.viewing.dashboard import SIZE
from mario_agent.viewing.video import recording
from wrappers import actions
from wrappers.game.cartridges import load_cartridge
from wrappers.game.stages import Stage
from wrappers.practice.routes import Route


def rate_of(path):
    with av.open(str(path)) as container:
        return container.streams.video[0].average_rate


def frames_of(path):
    with av.open(str(path)) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def test_each_frame_is_kept_though_the_next_is_drawn_over_it():
    picture, shades = np.zeros((512, 512, 3), np.uint8), range(0, 250, 10)
    with recording(Path("clip.mp4"), (512, 512), fps=50) as add:
        for shade in shades:
            picture[:] = shade
            add(lambda: picture)
    np.testing.assert_allclose([frame.mean() for frame in frames_of("clip.mp4")], shades, atol=3)


def test_an_mp4_holds_every_frame_of_a_win(cli):
    played = cli("play", "--video", "new folder/win.mp4", "--json")
    [episode], frames = played.result["episodes"], frames_of("new folder/win.mp4")
    assert "pretrained" in played.out
    assert episode["end"] == "flag"
    assert len(frames) == pytest.approx(50 * (episode["seconds"] + 1), abs=4)
    assert len({frame.tobytes() for frame in frames[100:200]}) == 100
    assert rate_of("new folder/win.mp4") == 50


def test_a_video_runs_at_its_cartridges_own_rate(cli):
    short = Route(bytes(90), False, load_cartridge(lost_levels=True).digest, made_by="person", end="stopped")
    save_routes(Path("short.json"), {Stage(1, 1, lost_levels=True): short})
    [episode] = cli("play", "--route", "short.json", "--video", "lost.gif", "--json").result["episodes"]
    gif = Image.open("lost.gif")
    assert gif.info["duration"] == 50  # every third frame of 60
    assert (episode["seconds"], gif.n_frames) == (1.5, 50)


def test_two_commands_in_one_second_get_separate_videos(monkeypatch):
    monkeypatch.setattr(time, "strftime", lambda _: "one-second")
    assert [_name_a_video().name for _ in range(2)] == ["mario-one-second.mp4", "mario-one-second-2.mp4"]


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
    plain = desktop.still()[:480]
    assert not np.array_equal(plain[:, :512], desktop.after("a")[:480, :512])
    assert np.array_equal(plain, desktop.after("a")[:480])
    assert not np.array_equal(plain[:, :512], desktop.after("BackSpace", "BackSpace")[:480, :512])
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


def test_a_person_plays_alone_and_the_recording_replays(desktop, spawn, cli):
    process = desktop.open(spawn, "--human", "--record", "mine.json", "--video", "mine.mp4", "--json")
    desktop.xdotool("keydown", "Right", "keydown", "z")
    [played] = json.loads(process.communicate(timeout=120)[0].splitlines()[-1])["episodes"]
    assert (played["player"], played["end"], played["cause"]) == ("person", "death", "goomba")
    assert cli("play", "--route", "mine.json", "--headless", "--json").result["episodes"] == [played]
    with av.open("mine.mp4") as video:
        assert video.streams.video[0].frames > 50 * (played["seconds"] + 3)  # with the death scene


def test_closing_the_window_keeps_an_unfinished_recording(desktop, spawn, cli):
    process = desktop.open(spawn, "--human", "--record", "mine.json")
    desktop.xdotool("keydown", "Right")
    wait_for(desktop.right_is_held)
    process.terminate()  # SDL turns this into the same event as the close button
    assert process.wait(30) == 0
    assert re.search(r"1-1: stopped after [\d.]+ s \(person\)", cli("play", "--route", "mine.json", "--headless").out)


@pytest.fixture
def managed_desktop(desktop):
    """Under X, it is the window manager that makes a window fill the screen."""
    Path("jwmrc").write_text("<JWM></JWM>")
    with subprocess.Popen([need("jwm"), "-f", "jwmrc"], env=desktop.env, stderr=subprocess.DEVNULL) as manager:
        wait_for(lambda: desktop.xdotool("get_num_desktops"))
        yield desktop
        manager.terminate()


def test_a_whole_game_has_no_next_stage_and_fills_the_screen(managed_desktop, spawn):
    desktop = managed_desktop

    def is_sky(row, column):
        return tuple(desktop.look()[row, column]) == (0x68, 0x88, 0xFC)

    def game_in(screen):
        top, left = np.argwhere((screen == (0x68, 0x88, 0xFC)).all(axis=2))[0]
        return screen[top : top + 480, left : left + 512]

    spawn(ROOT / "play.py", "--human", "--game", env=desktop.env)
    wait_for(lambda: is_sky(300, 300))
    desktop.xdotool("mousemove", 300, 300, "click", 1, "keydown", "Right", "sleep", 0.5, "keyup", "Right")
    paused = desktop.after("space")
    desktop.xdotool("key", "n", "f")
    wait_for(lambda: is_sky(2, 2) and is_sky(2, 790), 20)
    assert np.array_equal(game_in(paused), game_in(desktop.after("f")))


def test_a_gamepad_that_is_plugged_in_later_presses_buttons(monkeypatch):
    """The pad is one of SDL's virtual ones, which takes the same way through SDL as a real one."""
    need("Xvfb")  # only on Linux can a process list its libraries
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_JOYSTICK_ALLOW_BACKGROUND_EVENTS", "1")
    pygame.display.init()
    controls = Controls()
    sdl = ctypes.CDLL(next(each.path for each in psutil.Process().memory_maps() if "libSDL2-2" in each.path))
    sdl.SDL_JoystickOpen.restype = ctypes.c_void_p
    number = sdl.SDL_JoystickAttachVirtual(1, 6, 15, 0)  # a game controller, with its axes and buttons
    pad = ctypes.c_void_p(sdl.SDL_JoystickOpen(number))

    def keys():
        return [key for event in pygame.event.get() if (key := controls.key_of(event))]

    assert (keys(), controls.buttons()) == ([], 0)
    for button in (pygame.CONTROLLER_BUTTON_A, pygame.CONTROLLER_BUTTON_START, pygame.CONTROLLER_BUTTON_DPAD_DOWN):
        sdl.SDL_JoystickSetVirtualButton(pad, button, 1)
    sdl.SDL_JoystickSetVirtualAxis(pad, pygame.CONTROLLER_AXIS_LEFTX, 30_000)
    assert (keys(), controls.buttons()) == ([pygame.K_SPACE], actions.A | actions.DOWN | actions.RIGHT)
    sdl.SDL_JoystickDetachVirtual(number)
    assert (keys(), controls.buttons()) == ([], 0)
    pygame.display.quit()


def test_text_is_drawn_after_another_library_has_quit_pygame():
    pictures = []
    for _ in range(3):
        surface = pygame.Surface((100, 40))
        Canvas(surface, (100, 40)).text(5, 20, "Mario")
        pictures.append(pygame.surfarray.array3d(surface))
        pygame.quit()
    assert pictures[0].max() > 200
    assert np.array_equal(pictures[0], pictures[2])
