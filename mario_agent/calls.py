"""The options of `train` and `evaluate` that belong to one call, and are no setting of a run."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool

from mario_agent.config import PART, AgentSettings
from mario_agent.options import Cores, Episodes, Options, Positive, Share, Stages, UserPath, Whole, setting
from mario_agent.presets import PRESETS
from wrappers.engines import EngineName
from wrappers.errors import InputError
from wrappers.noise import STICKY


def _read_seeds(value: Any) -> Any:
    seeds = value.replace(",", " ").split() if isinstance(value, str) else [value] if isinstance(value, int) else value
    return list(islice(seeds, MOST_SEEDS + 1)) if isinstance(seeds, Iterable) else seeds


MOST_SEEDS = 1000
Seeds = Annotated[
    tuple[Whole, ...],
    Field(min_length=1, max_length=MOST_SEEDS),
    BeforeValidator(_read_seeds),
    AfterValidator(lambda seeds: tuple(dict.fromkeys(seeds))),
]


class WhichCartridge(Options):
    """The cartridge"""

    rom: UserPath | None = setting(None, "the game, if not the run's own or the installed package's", metavar="FILE")


class TrainCall(WhichCartridge):
    """This call"""

    resume: StrictBool | UserPath | None = setting(
        None, "continue the newest run, or DIR", nargs="?", const=True, metavar="DIR", type=Path
    )
    out: UserPath | None = setting(None, "the new run's folder; by default, one under checkpoints/", metavar="DIR")
    seeds: Seeds | None = setting(None, "one run for each, in numbered folders under --out", metavar="0,1,2")
    minutes: Positive | None = setting(None, "stop after this much wall time", metavar="M")
    init: Any = setting(None, "start a new run from these weights", metavar="CHECKPOINT")
    preset: str | None = setting(None, f"one of {', '.join(PRESETS)}", metavar="NAME")
    config: UserPath | None = setting(
        None, "a file of flags, as seed = 3; flags beat it, and it beats the preset", metavar="FILE.toml"
    )


class OwnCode(Options):
    """Your own code, if the agent was trained with it"""

    transform: Any = setting(None, "the function for each new frame", metavar=PART)
    encoder: Any = setting(None, "the network's encoder", metavar=PART)
    reward: Any = setting(None, "the reward; without it, figures give the built-in one", metavar=PART)


class Playing(WhichCartridge):
    """What is played"""

    stage: Stages | None = setting(None, "by default, those that the agent was trained on", metavar="STAGES")
    game: bool = setting(False, "play the whole game, from 1-1 with three lives")
    seed: Whole = setting(0, "seeds the idle frames and sticky buttons")
    engine: EngineName = setting("fast", "the emulator")
    look_ahead: bool = setting(False, "try moves in the emulator before each one; never the standard test")

    @property
    def shipped_agent(self) -> str:
        """The one to use when none is named."""
        return "teacher" if self.look_ahead else "pretrained"

    def check_suits(self, settings: AgentSettings) -> None:
        if settings.env and (self.stage or self.game or self.look_ahead):
            raise InputError(f"This agent plays {settings.env}, not Mario. Leave out --stage, --game and --look-ahead.")
        if self.game and self.stage not in (None, "1-1", "all"):
            raise InputError("--game always begins at 1-1. Leave out --stage.")


class EvaluateCall(Playing):
    """The test"""

    episodes: Episodes | None = setting(
        None, "for each stage (100), or whole games with --game (50); a tenth with --look-ahead"
    )
    sticky: Annotated[Share, Field(lt=1)] = setting(STICKY, "probability that a frame keeps the last frame's buttons")
    cores: Cores | None = setting(None, "processor cores to use; None for all")

    @property
    def episode_count(self) -> int:
        return self.episodes or (50 if self.game else 100) // (10 if self.look_ahead else 1)
