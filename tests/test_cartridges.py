"""Runs, weights and routes know their cartridge."""

import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, TINY

from mario_agent.formats.routes import load_routes, save_routes
from wrappers.engines import make_engine
from wrappers.game import memory
from wrappers.game.cartridges import load_cartridge, packaged_rom
from wrappers.game.stages import Stage


@pytest.mark.parametrize(("lost_levels", "rate", "interval"), [(False, 50, 18), (True, 60, 21)])
def test_the_rate_and_the_interval_come_from_the_cartridge(lost_levels, rate, interval):
    cartridge = load_cartridge(None, lost_levels)
    assert (cartridge.frames_per_second, cartridge.interval) == (rate, interval)
    engine, timer = make_engine("fast", 1, cartridge), set()
    engine.boot(0, Stage(1, 1, lost_levels))
    for _ in range(60):
        engine.advance(np.array([0]), np.zeros((1, 1), np.uint8), np.zeros(1, np.int8))
        timer.add(engine.ram[0, memory.INTERVAL_TIMER])
    assert timer == set(range(interval))


@pytest.mark.parametrize(("stage", "lost_levels"), [("L1-1", False), ("1-1", True)])
def test_a_stage_on_the_wrong_game_is_refused(cli, stage, lost_levels):
    shutil.copy(packaged_rom(lost_levels), "copy.nes")
    for command in (["evaluate", "pretrained"], ["play", "pretrained", "--headless"], ["train"], ["solve"]):
        assert "The Lost Levels" in cli(*command, "--stage", stage, "--rom", "copy.nes", status=2).err


def test_a_run_keeps_to_its_cartridge(cli, hack):
    printed = cli("train", *TINY, "--rom", hack, "--steps", 32, "--out", "run").out
    for line in printed.splitlines()[-3:]:
        assert Path(shlex.split(line)[-1].strip('"')).name == hack.name
    assert hack.name in cli("train", "--resume", "run", "--steps", 64).out
    assert hack.name in cli("evaluate", "run", "--episodes", 1).out

    hack.rename("moved.nes")
    assert "Give that file with --rom" in cli("train", "--resume", "run", "--steps", 96, status=2).err
    assert "not the one that the agent was trained on" in cli("evaluate", "run", "--episodes", 1).out
    assert "from step 64" in cli("train", "--resume", "run", "--steps", 96, "--rom", "moved.nes").out
    assert str(Path.cwd()).encode() not in Path("run/best.safetensors").read_bytes()


def test_a_run_on_the_packaged_game_refuses_another(cli, tiny_run, hack):
    assert "trained on the packaged" in cli("train", "--resume", tiny_run, "--rom", hack, status=2).err


def test_results_on_another_cartridge_say_so(cli, hack):
    tested = cli("evaluate", "pretrained", "--stage", "1-1", "--episodes", 1, "--rom", hack, "--json").result
    assert "my hack.nes, not the one that the agent was trained on" in tested["note"]
    assert tested["cartridge"] == load_cartridge(hack).digest
    assert "my hack.nes" in cli("play", "pretrained", "--headless", "--rom", hack).out


def test_routes_keep_to_their_cartridge(cli, hack):
    cli("solve", "--rom", hack, "--out", "routes.json")
    assert "not found on the packaged" in cli("play", "--route", "routes.json", "--headless", status=2).err
    assert "another cartridge" in cli("solve", "--out", "routes.json", status=2).err


def test_a_route_that_names_no_cartridge_must_win_on_this_one(cli):
    cli("solve", "--out", "routes.json")
    [(stage, route)] = load_routes(Path("routes.json")).items()
    save_routes(Path("routes.json"), {stage: route._replace(cartridge=None, buttons=route.buttons[:100])})
    assert "Give its own with --rom" in cli("play", "--route", "routes.json", "--headless", status=2).err


def test_a_cached_kernel_follows_the_constants_that_it_reads(spawn):
    """In a copy of the package, where Mario's hit box is moved to another address."""
    shutil.copytree(ROOT / "wrappers", "wrappers", ignore=shutil.ignore_patterns("__pycache__"))
    script = (
        "import numpy as np; from wrappers.game.danger import closeness; ram = np.zeros((1, 2048), np.uint8);"
        "ram[0, [0x0E, 0xB5, 0x0F]] = 8, 1, 1; print(closeness(ram)[0])"
    )
    assert spawn("-c", script).communicate()[0].strip() == "1.0"
    source = Path("wrappers/game/memory.py")
    source.write_text(source.read_text().replace("PLAYER_STATE = 0x000E", "PLAYER_STATE = 0x000D"))
    assert spawn("-B", "-c", script).communicate()[0].strip() == "0.0"


def test_nothing_is_said_of_compiling_when_it_is_only_slow(spawn):
    make_engine("fast", 1, load_cartridge())  # which fills the cache
    script = (
        "import time, wrappers; from wrappers.engines.fast.engine import FastEngine as E; boot = E.boot;"
        "E.boot = lambda *arguments: (time.sleep(2), boot(*arguments)); wrappers.make_vec()"
    )
    assert spawn("-c", script).communicate()[0] == ""
