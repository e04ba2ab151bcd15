"""The chain of wrappers, from the emulator to the environment."""

import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from gymnasium.vector import AutoresetMode

from wrappers import defaults
from wrappers.actions import Actions
from wrappers.controller import Controller
from wrappers.errors import InputError, check_range, choose
from wrappers.game.cartridges import load_cartridge
from wrappers.game.stages import Stage, parse_stages
from wrappers.noise import MAX_IDLE_FRAMES, STICKY
from wrappers.observations import Observation, Transform, as_array, check_takes_transform
from wrappers.practice.curriculum import Curriculum, Practice
from wrappers.practice.routes import Route, find_routes, trails_of
from wrappers.reward import DistanceReward, Objective, SurvivalReward, UserReward
from wrappers.simulator import Setup, Simulator
from wrappers.skip import FRAME_SKIP
from wrappers.starts import StageStarts
from wrappers.threads import MOST_THREADS
from wrappers.vector import RENDER_MODES, MarioVectorEnv


def make_vec(
    stage: str | Sequence[str] = defaults.STAGE,
    num_envs: int = 16,
    *,
    # The emulator
    engine: str = "fast",
    threads: int = 1,
    rom: Path | str | None = None,
    whole_game: bool = False,
    # What is seen
    view: str | Sequence[str] = "follow",
    transform: Transform | None = None,
    previous_action: bool = False,
    named: bool = False,
    copy: bool = True,
    render_mode: str | None = None,
    # Actions, frame skip and noise
    actions: Actions = defaults.ACTIONS,
    frame_skip: int = FRAME_SKIP,
    sticky: float = STICKY,
    max_idle_frames: int = MAX_IDLE_FRAMES,
    # The reward
    objective: str = "distance",
    near_miss_risk: float = 0.0,
    distance_reward: float = 1.0,
    waiting_cost: float = 0.0,
    near_miss_cost: float = 0.0,
    end_reward: float = defaults.END_REWARD,
    reward: UserReward | None = None,
    # How episodes end and begin
    patience: int | None = defaults.PATIENCE,
    max_steps: int | None = None,
    routes: bool | Mapping[Stage, Route] = False,
    straying_ends: bool = True,
    practice: bool | Practice = False,
    autoreset_mode: AutoresetMode | str = AutoresetMode.SAME_STEP,
) -> MarioVectorEnv:
    """`num_envs` games of a stage, or of a mix such as "1-1,4-2" or "all". docs/environment.md has each option."""
    check_range("num_envs", num_envs, 1, defaults.MOST_GAMES)
    check_range("threads", threads, 1, MOST_THREADS)
    check_range("frame_skip", frame_skip, 1, defaults.MOST_FRAME_SKIP)
    check_range("max_idle_frames", max_idle_frames, 0, defaults.MOST_IDLE_FRAMES)
    if not 0 <= sticky < 1:
        raise InputError(f"sticky is a probability below 1, not {sticky!r}.")
    if not 0 <= near_miss_risk <= 1:
        raise InputError(f"near_miss_risk is a probability, not {near_miss_risk!r}.")
    for name, steps in (("patience", patience), ("max_steps", max_steps)):
        if steps is not None:
            check_range(name, steps, 1, sys.maxsize)
    mode = _autoreset_mode(autoreset_mode)
    views = (view,) if isinstance(view, str) else tuple(view)
    present = _presenter(views, named, previous_action)
    if render_mode is not None:
        choose("render mode", render_mode, dict.fromkeys(RENDER_MODES))
        views = tuple(dict.fromkeys([*views, "rgb"]))
    if transform:
        check_takes_transform(views[0])
    if whole_game and (routes or practice):
        raise InputError("Routes and practice are for single stages. Leave them out of a whole game.")

    controller = Controller(actions, frame_skip, sticky)
    stages = parse_stages(stage)
    cartridge = load_cartridge(rom, stages[0].lost_levels)
    found = find_routes(stages, cartridge, cores=threads) if routes is True else routes or {}
    trails = trails_of({stage: found[stage] for stage in stages if stage in found}, cartridge)
    setup = Setup(stages, cartridge, engine, views, transform, patience, max_steps, trails, straying_ends, whole_game)
    simulator = Simulator(setup, num_envs, threads)
    starts = StageStarts(setup, max_idle_frames)
    if practice:
        starts = Curriculum(simulator, controller, max_idle_frames, found, Practice() if practice is True else practice)
    objectives: dict[str, Objective] = {
        "distance": DistanceReward(distance_reward, waiting_cost, near_miss_cost, end_reward),
        "survival": SurvivalReward(near_miss_risk),
    }
    pay = choose("objective", objective, objectives)
    return MarioVectorEnv(simulator, controller, starts, pay, reward, present, mode, copy, render_mode)


def _autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    name = mode.value if isinstance(mode, AutoresetMode) else mode
    return choose("autoreset mode", name, {mode.value: mode for mode in AutoresetMode})


def _presenter(views: Sequence[str], named: bool, previous_action: bool) -> Callable[[Observation], Any]:
    """From the simulator's named arrays to the observation that was asked for."""
    if named:
        return dict if "rgb" in views else _without_picture
    return _with_previous_action if previous_action else as_array


def _without_picture(observation: Observation) -> Observation:
    """It may be there only to be rendered."""
    return {name: array for name, array in observation.items() if name != "picture"}


def _with_previous_action(observation: Observation) -> Observation:
    return {"observation": as_array(observation), "previous_action": observation["previous_action"]}
