"""From settings to games."""

from pathlib import Path
from typing import Any

from gymnasium.vector import AutoresetMode

from mario_agent.config import AgentSettings, Controls, Rewards
from mario_agent.parts import Parts
from wrappers.errors import InputError
from wrappers.game.cartridges import Cartridge, load_cartridge
from wrappers.game.stages import parse_stages
from wrappers.interface import Envs
from wrappers.make import make_vec
from wrappers.tasks import TaskVectorEnv, make_task, shows_pictures


def make_envs(settings: AgentSettings, parts: Parts, num_envs: int, autoreset: bool = True, **options: Any) -> Envs:
    """Games as an agent with these settings sees them and is paid in them. `options` go to Mario alone."""
    if settings.env:
        return make_task_envs(settings, parts, num_envs, autoreset)
    recorded = settings.model_dump(include={"stage", *Controls.model_fields, *Rewards.model_fields})
    mode = AutoresetMode.SAME_STEP if autoreset else AutoresetMode.DISABLED
    options = recorded | {"transform": parts.transform, "reward": parts.reward} | options
    return make_vec(num_envs=num_envs, named=True, copy=False, autoreset_mode=mode, **options)


def make_task_envs(
    settings: AgentSettings, parts: Parts, num_envs: int, autoreset: bool, **options: Any
) -> TaskVectorEnv:
    name = str(settings.env)
    as_frames = bool(settings.convolutions) or (bool(settings.encoder) and shows_pictures(make_task(name)))
    return TaskVectorEnv(
        name, num_envs, as_frames, parts.transform, autoreset, episode_limit=settings.episode_limit, **options
    )


def find_cartridge(settings: AgentSettings, rom: Path | None, stage: str | None = None) -> Cartridge:
    """`rom` if it is given. Else the file that the run used, if it is still there. Else the packaged game."""
    lost_levels = parse_stages(stage or settings.stage)[0].lost_levels
    own = getattr(settings, "rom", None)
    if not rom and own and Path(own).is_file():
        try:
            cartridge = load_cartridge(own, lost_levels)
            if cartridge.digest == settings.cartridge:
                return cartridge
        except InputError:  # it has changed, or these stages are of the other game
            pass
    return load_cartridge(rom, lost_levels)


def cartridge_note(settings: AgentSettings, cartridge: Cartridge) -> str:
    """What a result must say of its cartridge: nothing, if that is the packaged one and the agent's own."""
    if settings.cartridge and settings.cartridge != cartridge.digest:
        return f"This is on {cartridge}, not the one that the agent was trained on."
    return f"This is on {cartridge}." if cartridge.path else ""
