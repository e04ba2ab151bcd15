"""The chain of wrappers, from the emulator to the environment."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from gymnasium.vector import AutoresetMode

from wrappers import defaults
from wrappers.actions import Actions
from wrappers.controller import Controller
from wrappers.errors import InputError, check_range, choose
from wrappers.game.cartridges import load_cartridge
from wrappers.game.stages import Stage, parse_stages
from wrappers.noise import MAX_IDLE_FRAMES, STICKY
from wrappers.observations import Transform, as_array, check_takes_transform
from wrappers.practice.curriculum import Curriculum, Practice
from wrappers.practice.routes import Route, find_routes, trails_of
from wrappers.reward import DistanceReward, Objective, SurvivalReward, UserReward
from wrappers.simulator import Setup, Simulator
from wrappers.skip import FRAME_SKIP
from wrappers.starts import StageStarts
from wrappers.threads import MOST_THREADS
from wrappers.vector import MarioVectorEnv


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
    named: bool = False,
    copy: bool = True,
    # Actions, frame skip and noise
    actions: Actions = defaults.ACTIONS,
    frame_skip: int = FRAME_SKIP,
    sticky: float = STICKY,
    max_idle_frames: int = MAX_IDLE_FRAMES,
    # The reward
    objective: str = "distance",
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
    """`num_envs` games of a stage, or of a mix such as "1-1,4-2" or "all". docs/api.md explains each option."""
    check_range("num_envs", num_envs, 1, defaults.MOST_GAMES)
    check_range("threads", threads, 1, MOST_THREADS)
    check_range("frame_skip", frame_skip, 1, defaults.MOST_FRAME_SKIP)
    check_range("max_idle_frames", max_idle_frames, 0, defaults.MOST_IDLE_FRAMES)
    if not 0 <= sticky < 1:
        raise InputError(f"sticky is a probability below 1, not {sticky!r}.")
    views = (view,) if isinstance(view, str) else tuple(view)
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
        "survival": SurvivalReward(),
    }
    pay = choose("objective", objective, objectives)
    present = dict if named else as_array
    return MarioVectorEnv(simulator, controller, starts, pay, reward, present, AutoresetMode(autoreset_mode), copy)
