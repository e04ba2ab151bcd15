"""Bad input gets status 2 and a line or two that names the cause, and leaves nothing behind."""

import pickle
import shutil
import sys
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from conftest import ROOT, TINY

from mario_agent import cli as command_line
from mario_agent.formats import runs, storage
from mario_agent.training.defaults import resolve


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
        ("train --stage 12", "Did you mean 1-2?"),
        ("train --stage L5-1", "first four worlds of The Lost Levels"),
        ("train --stage 1-1,L1-1", "another cartridge"),
        ("train --sead 3", "Did you mean --seed?"),
        ("train --seed", "expected one argument"),
        ("train --algo a2c", "Choose from ddqn, dqn, ppo"),
        ("train --preset clasic", "Did you mean classic?"),
        ("train --steps 0", "--steps cannot be '0'"),
        ("train --steps many", "--steps cannot be 'many'"),
        ("train --steps 100.000", "Write 100000"),
        ("train --steps 1.5", "--steps cannot be '1.5'"),
        ("train --actions [[right]]", "in quotes"),
        ("train --actions [['rihgt']]", "Did you mean right?"),
        ("train --actions ['right']", "each a list of buttons"),
        ("train --minutes -1", "--minutes cannot be"),
        ("train --learning-rate nan", "finite"),
        ("train --target-clear-rate 95", "less than or equal to 1"),
        ("train --replay-size 5", "at least"),
        ("train --replay-size 10000000000", "Try --replay-size"),
        ("train --num-envs 100000000", "less than or equal to 65536"),
        ("train --num-envs 60000 --rollout 60000 --algo ppo", "Lower --num-envs"),
        ("train --convolutions [[8,99,1]]", "leave nothing"),
        ("train --config missing.toml", "Cannot read missing.toml"),
        ("train --resume", "no run under"),
        ("train --resume nowhere", "not a run folder"),
        ("train --init nowhere", "does not exist"),
        ("train --init pretrained --hidden [3] --stage 1-1", "--hidden is (3,), but"),
        ("train --init pretrained --algo ddqn --stage 1-1", "with algo = ppo"),
        ("train --init pretrained --actions simple --stage 1-1", "with actions = run"),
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
        patch.setattr(storage, "FORMAT_VERSION", storage.FORMAT_VERSION + 1)
        storage.save_tree(Path("newer"), "weights", {})
    assert "Upgrade" in refused(cli, "play", "newer", "--headless")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (b"sead = 3", "Did you mean seed?"),
        (b"steps = true", "--steps cannot be True"),
        (b"gamma = true", "--gamma cannot be True"),
        (b"steps = 100.000", "Write 100000"),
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
    assert not imported & {"torch", "numba", "cv2", "pygame"}


def test_every_setting_is_in_the_manual():
    manual = (ROOT / "docs" / "settings.md").read_text(encoding="utf-8")
    names = [name for group in command_line.train.GROUPS for name in group.own_fields()]
    assert [name for name in names if f"`{command_line.flag(name)}`" not in manual] == []


@pytest.mark.parametrize(
    ("given", "name", "expected"),
    [
        ({"steps": "1e6"}, "steps", 10**6),
        ({"steps": "2.5E5"}, "steps", 250_000),
        ({"steps": 1e6}, "steps", 10**6),
        ({"steps": "1,000,000"}, "steps", 10**6),
        ({"end_reward": "1.500"}, "end_reward", 1.5),
        ({"distance_reward": "0"}, "distance_reward", 0),
        ({"stage": "SuperMarioBros-4-2-v0"}, "stage", "4-2"),
        ({"stage": "World 1-1"}, "stage", "1-1"),
        ({"stage": "1_1, world 2_3"}, "stage", "1-1,2-3"),
        ({"stage": ["1-1", "4_2"]}, "stage", "1-1,4-2"),
        ({"stage": "l1-1"}, "stage", "L1-1"),
        ({"actions": "[['right'], ['right', 'A']]"}, "actions", (("right",), ("right", "A"))),
    ],
    ids=str,
)
def test_input_as_people_type_it(given, name, expected):
    assert getattr(resolve(given), name) == expected


def test_a_runs_own_settings_serve_as_a_config_file(cli, tiny_run):
    cli("train", "--config", tiny_run / runs.SETTINGS, "--out", "again")
    assert Path("again/latest.safetensors").read_bytes() == (tiny_run / runs.LATEST).read_bytes()


UNDER_A_CAP = """
import resource, sys
from mario_agent.cli import main
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
for line in sys.argv[1:]:
    print("status", main(line.split()), flush=True)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_huge_input_is_refused_under_a_cap_on_memory_and_time(spawn, tiny_run):
    Path("deep.toml").write_text("hidden = " + "[" * 5000 + "]" * 5000)
    tree = storage.load_tree(tiny_run / runs.BEST, "weights")
    storage.save_tree(Path("wide"), "weights", tree | {"settings": tree["settings"] | {"hidden": [16_000] * 60}})
    storage.save_tree(Path("tall"), "weights", tree | {"observation_shape": [4, 10**6, 10**6]})
    storage.save_tree(Path("busy"), "weights", tree | {"actions": 10**12})
    lines = [
        "evaluate --episodes 1000000000000",
        "train --hidden [100000,100000]",
        "train --hidden [16000,16000,16000]",
        "train --n-step 1000000",
        "train --batch-size 10000000",
        "train --config deep.toml",
        f"train --hidden {'[' * 50_000}",
        *(f"evaluate {name}" for name in ("wide", "tall", "busy")),
    ]
    output = spawn("-c", UNDER_A_CAP, *lines).communicate()[0].splitlines()
    assert output[1::2] == ["status 2"] * len(lines), output
    assert not runs.RUNS.exists()


@pytest.mark.parametrize("own", ["wrappers.py", "wrappers/__init__.py"])
def test_a_users_own_wrappers_file_is_named(spawn, own):
    Path(own).parent.mkdir(exist_ok=True)
    Path(own).write_text("print('executed')")
    output = spawn("-m", "mario_agent", "train").communicate()[0]
    assert f"{Path(own)} hides mario-agent's own package" in output
    assert "Rename yours" in output
    assert "executed" not in output


def test_an_output_replaces_only_a_file_of_its_own_kind(cli, tiny_run):
    shutil.copytree(tiny_run, "run")
    for command in (["report", "run", "--out"], ["solve", "--out"], ["play", "run", "--video"]):
        refused(cli, *command, "run/best.safetensors")
    assert Path("run/best.safetensors").read_bytes() == (tiny_run / runs.BEST).read_bytes()
    assert ".html" in refused(cli, "report", "run", "--out", "r.csv")
