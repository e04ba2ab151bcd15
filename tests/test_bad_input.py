"""Bad input gets status 2 and a line or two that names the cause, and leaves nothing behind."""

import pickle
import shutil
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from conftest import ROOT, TINY

from mario_agent import cli as command_line
from mario_agent import hardware
from mario_agent.formats import runs, storage


def refused(cli, *arguments):
    before = set(Path().rglob("*"))
    message = cli(*arguments, status=2).err
    assert len(message.strip().splitlines()) == 1
    assert set(Path().rglob("*")) == before
    return message


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("trian", "Did you mean train?"),
        ("train --stage 9-1", "Did you mean 8-1?"),
        ("train --stage 1_2", "Did you mean 1-2?"),
        ("train --stage 1-1,L1-1", "another cartridge"),
        ("train --sead 3", "Did you mean --seed?"),
        ("train --seed", "expected one argument"),
        ("train --algo a2c", "'ddqn', 'dqn' or 'ppo'"),
        ("train --preset clasic", "Did you mean classic?"),
        ("train --steps 0", "--steps cannot be '0'"),
        ("train --steps many", "--steps cannot be 'many'"),
        ("train --minutes -1", "--minutes cannot be"),
        ("train --learning-rate nan", "finite"),
        ("train --target-clear-rate 95", "less than or equal to 1"),
        ("train --replay-size 5", "at least"),
        ("train --replay-size 10000000000", "Try --replay-size"),
        ("train --num-envs 100000000 --algo ppo", "Lower --num-envs"),
        ("train --convolutions [[8,99,1]]", "leave nothing"),
        ("train --config missing.toml", "Cannot read missing.toml"),
        ("train --resume", "no run under"),
        ("train --resume nowhere", "not a run folder"),
        ("train --init nowhere", "does not exist"),
        ("train --init pretrained --hidden [3] --stage 1-1", "another network"),
        ("train --rom missing.nes", "Cannot read the ROM"),
        (f"train --rom {Path(__file__).name}", "ROM"),
        ("train --env Nothing-v0", "Cannot make"),
        ("train --env os:Nothing-v0", "Import its module yourself"),
        ("train --env Pendulum-v1", "discrete actions"),
        ("play nowhere", "does not exist"),
        ("play --video clip.avi", ".mp4 or .gif"),
        ("play --human --headless", "does not go with"),
        ("play --route missing.json --headless", "missing.json"),
        ("play --game --stage 4-1 --headless", "begins at 1-1"),
        ("evaluate --episodes 0", "--episodes cannot be"),
        ("evaluate .", "holds no weights"),
        ("solve --stage 0-0", "Did you mean 1-1?"),
        ("solve --out .", "Cannot write"),
        ("report nowhere", "not a run folder"),
    ],
)
def test_it_names_the_cause(cli, arguments, expected):
    assert expected in refused(cli, *arguments.split())


def test_a_device_that_is_not_there(cli):
    absent = "cuda" if torch.backends.mps.is_available() else "mps"
    assert "--device auto" in refused(cli, "train", "--device", absent)


def test_a_rom_of_another_game(cli):
    Path("other.nes").write_bytes(b"NES\x1a\x02\x01\x01" + bytes(41_000))
    assert "does not start as Super Mario Bros." in refused(cli, "train", "--rom", "other.nes")


def test_a_missing_or_old_game_package(cli, monkeypatch):
    def missing(name):
        raise metadata.PackageNotFoundError(name)

    monkeypatch.setattr(metadata, "distribution", missing)
    assert "is not installed" in refused(cli, "train")
    monkeypatch.setattr(metadata, "distribution", lambda name: SimpleNamespace(version="7.4.0"))
    assert "7.4.0 is too old" in refused(cli, "play", "--headless")


def test_another_run_is_never_overwritten(cli, tiny_run):
    assert "--resume" in refused(cli, "train", "--out", tiny_run)
    Path("file").write_text("mine")
    assert "--out" in refused(cli, "train", *TINY, "--out", "file/run")


@pytest.mark.parametrize(
    "flags", [["--algo", "ppo"], ["--stage", "1-2"], ["--seed", 1], ["--preset", "classic"]], ids=str
)
def test_settings_that_conflict_with_the_run(cli, tiny_run, flags):
    assert "was started with" in refused(cli, "train", "--resume", tiny_run, *flags)


def test_damaged_newer_and_pickled_weights(cli, tiny_run, monkeypatch):
    class Trap:
        def __reduce__(self):
            return Path.touch, (Path("sprung"),)

    Path("cut").write_bytes((tiny_run / runs.BEST).read_bytes()[:-9])
    Path("pickled").write_bytes(pickle.dumps(Trap()))
    shutil.copy(next(tiny_run.glob("state/step-*")), "checkpoint")
    for name in ("cut", "pickled", "checkpoint"):
        assert "is damaged, or is not from mario-agent" in refused(cli, "evaluate", name)
    with monkeypatch.context() as patch:
        patch.setattr(storage, "FORMAT_VERSION", 2)
        storage.save_tree(Path("newer"), "weights", {})
    assert "Upgrade" in refused(cli, "play", "newer", "--headless")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (b"sead = 3", "Did you mean seed?"),
        (b"stage = 1-1", "not valid TOML"),
        ("seed = 3".encode("utf-16"), "Save it as UTF-8"),
    ],
)
def test_bad_config_files(cli, text, expected):
    Path("my.toml").write_bytes(text)
    assert expected in refused(cli, "train", "--config", "my.toml")


def test_a_config_file_as_notepad_saves_it(cli):
    lines = [
        "# für mich",
        "seed = 3",
        "batch-size = 5",
        "gamma = 0.5 ",
        'target_clear_rate = "None"',
        'preset = "maze"',
        "out = 'my run'",
        "json = true",
    ]
    Path("my settings.toml").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    output = cli("train", "--config", "my settings.toml", "--seed", 0, "--steps", 5, "--no-report").out
    settings = runs.read_settings(Path("my run"))
    assert (settings.seed, settings.batch_size, settings.gamma, settings.target_clear_rate) == (
        0,
        5,
        0.5,
        None,
    )
    assert settings.hidden == (10,)
    assert "play 'my run'" in output
    assert output.endswith("}\n")


@pytest.mark.parametrize("command", command_line.COMMANDS)
def test_help_loads_no_heavy_library(spawn, command):
    output = spawn("-X", "importtime", "-m", "mario_agent", command, "--help").communicate()[0]
    imported = {line.rpartition("|")[2].strip() for line in output.splitlines()}
    assert "--json" in output
    assert not imported & {"torch", "numba", "cv2", "gymnasium", "pygame"}


def test_every_setting_is_in_the_manual():
    manual = (ROOT / "docs" / "settings.md").read_text(encoding="utf-8")
    names = [name for group in command_line.train.GROUPS for name in group.model_fields]
    assert [name for name in names if f"`{command_line.flag(name)}`" not in manual] == []


def test_a_containers_limits_are_respected(monkeypatch, tmp_path):
    monkeypatch.setattr(hardware, "CGROUP", tmp_path)
    Path("cpu.max").write_text("max 100000\n")
    Path("memory.max").write_text("max\n")
    assert hardware.available_memory() > 10**8
    assert hardware.available_cores() >= 1
    Path("cpu.max").write_text("50000 100000\n")
    Path("memory.max").write_text("12345\n")
    assert (hardware.available_cores(), hardware.available_memory()) == (1, 12345)
