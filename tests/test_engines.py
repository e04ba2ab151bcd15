"""The fast engine against nes-py: the same inputs must give the same RAM and the same picture."""

import numpy as np
import pytest
from conftest import DATA, random_actions

from mario_agent.formats.routes import load_routes
from wrappers import make_vec
from wrappers.actions import ACTION_SETS, RIGHT, B
from wrappers.engines import make_engine, palette
from wrappers.game import memory
from wrappers.game.cartridges import load_cartridge, packaged_rom
from wrappers.game.ends import End
from wrappers.game.stages import ALL_STAGES, Stage, parse_stages

ROUTES = load_routes(DATA / "routes.json")
BUTTONS = np.array(ACTION_SETS["run"], np.uint8)


class Twins:
    def __init__(self, stage, whole_game=False):
        cartridge = load_cartridge(None, stage.lost_levels)
        self.engines = [make_engine(name, 1, cartridge, whole_game) for name in ("fast", "nes-py")]
        self.ram = self.engines[0].ram[0]
        for engine in self.engines:
            engine.boot(0, stage)
        self._start = [engine.state.copy() for engine in self.engines]
        self._compare()

    def _compare(self):
        fast, stock = self.engines
        np.testing.assert_array_equal(fast.ram, stock.ram)
        assert np.array_equal(palette.to_rgb(fast.pictures), palette.to_rgb(stock.pictures))

    def step(self, buttons):
        ends = np.zeros((2, 1), np.int8)
        for engine, end in zip(self.engines, ends, strict=True):
            engine.advance(np.array([0]), np.array([list(buttons)], np.uint8), end)
        self._compare()
        assert ends[0] == ends[1]
        return End(ends[0, 0])

    def restart(self):
        for engine, start in zip(self.engines, self._start, strict=True):
            engine.state[:] = start


@pytest.mark.parametrize("stage", [*ALL_STAGES, *parse_stages("L1-1,L2-2,L3-2,L4-4")], ids=str)
def test_random_play_matches(stage):
    twins, random = Twins(stage), np.random.default_rng(stage.number)
    assert memory.stage_number(twins.ram) == stage.number
    for buttons in BUTTONS[random_actions(random, 60)].repeat(8).reshape(-1, 4):
        if twins.step(buttons):
            twins.restart()


@pytest.mark.parametrize("stage", ALL_STAGES, ids=str)
def test_every_route_matches_through_its_pipes_to_its_flag(stage):
    twins, buttons = Twins(stage), ROUTES[stage].buttons
    ends, areas = [], set()
    for first in range(0, len(buttons), 4):
        ends.append(twins.step(buttons[first : first + 4]))
        areas.add(int(memory.area(twins.ram)))
    assert ends[-1] == End.FLAG
    assert not any(ends[:-1])
    assert len(areas) > 1 or str(stage) not in ("1-2", "2-2", "4-2", "7-2", "8-4")


def test_an_episode_as_long_as_the_clock_matches():
    twins, steps = Twins(Stage(1, 1)), 0
    while not twins.step([0] * 4):
        steps += 1
    assert memory.out_of_time(twins.ram)
    assert steps > 1900


def test_a_whole_game_matches_through_a_flag_and_three_deaths():
    twins, route = Twins(Stage(1, 1), whole_game=True), ROUTES[Stage(1, 1)].buttons
    for first in range(0, len(route), 4):
        assert not twins.step(route[first : first + 4])
    assert memory.stage_number(twins.ram) == 1
    while not (end := twins.step([RIGHT | B] * 4)):
        pass
    assert end == End.DEATH
    assert twins.ram[memory.LIVES] == memory.GAME_OVER


def test_the_whole_game_stops_at_the_end_of_8_4():
    """Both engines start 8-4 as a single stage, and finish it under the whole game's rules."""
    last = Stage(8, 4)
    twins, alone = Twins(Stage(1, 1), whole_game=True), Twins(last)
    for engine, source in zip(twins.engines, alone.engines, strict=True):
        engine.state[:] = source.state
    assert twins.step(ROUTES[last].buttons) == End.FLAG


def test_any_buttons_match():
    """Start, Select and opposite directions too."""
    twins = Twins(Stage(4, 1))
    for buttons in np.random.default_rng(0).integers(256, size=(150, 4)):
        if twins.step(buttons):
            twins.restart()


def test_one_seed_gives_the_same_episodes_on_either_engine():
    fast, stock = (make_vec("1-1,2-2,1-4", 3, engine=name, threads=2) for name in ("fast", "nes-py"))
    np.testing.assert_equal(fast.reset(seed=5), stock.reset(seed=5))
    endings = 0
    for actions in random_actions(np.random.default_rng(0), 200, 3):
        ours, theirs = fast.step(actions), stock.step(actions)
        for one, other in zip(ours[:4], theirs[:4], strict=True):
            np.testing.assert_array_equal(one, other)
        for index in ours[2].nonzero()[0]:
            np.testing.assert_array_equal(ours[4]["final_obs"][index], theirs[4]["final_obs"][index])
            endings += 1
    assert endings >= 3


def test_the_fast_engine_needs_only_the_rom(spawn, tmp_path):
    (tmp_path / "my game.nes").write_bytes(packaged_rom(False).read_bytes())
    script = (
        "import sys; sys.modules['nes_py'] = sys.modules['gym_super_mario_bros'] = None; import wrappers;"
        "envs = wrappers.make_vec(num_envs=1, rom='my game.nes'); envs.reset(seed=0);"
        "print(sum(envs.step([2])[1][0] for _ in range(20)) > 1)"
    )
    assert spawn("-c", script).communicate()[0].splitlines()[-1] == "True"


def test_reshuffling_moves_the_end_of_the_frame_and_harms_nothing():
    engine, random = make_engine("fast", 16, load_cartridge()), np.random.default_rng(0)
    for console in range(16):
        engine.boot(console, Stage(1, 1))
        engine.reshuffle(console, random)
    ends = np.zeros(16, np.int8)
    engine.advance(np.arange(16), np.full((16, 60), RIGHT, np.uint8), ends)
    assert not ends.any()
    assert np.ptp(memory.x_position(engine.ram)) <= 2  # at most a frame apart
    assert memory.x_position(engine.ram).min() > 80
    assert np.ptp(engine._consoles["line"]) > 150
