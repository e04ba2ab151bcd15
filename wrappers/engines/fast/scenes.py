"""What gym-super-mario-bros does around each frame: notice the end, and hurry past scenes without control."""

from typing import Any

from numpy import int64

from wrappers.engines.fast.console import run_frame
from wrappers.engines.fast.state import Record, compiled, inlined, never_inline
from wrappers.game import memory
from wrappers.game.ends import End

LONGEST_SCENE = 10_000  # frames; the bound keeps a game that has crashed from hanging its caller


@inlined
def clock(console: Record) -> Any:
    ram = console.ram
    return int64(ram[memory.CLOCK]) * 100 + int64(ram[memory.CLOCK + 1]) * 10 + int64(ram[memory.CLOCK + 2])


@inlined
def dying(console: Record) -> bool:
    return console.ram[memory.PLAYER_STATE] == memory.DYING or console.ram[memory.Y_PAGE] > 1


@inlined
def castle_won(console: Record) -> bool:
    return console.ram[memory.GAME_MODE] == memory.CASTLE_WON


@inlined
def on_flagpole(console: Record) -> bool:
    """Mario climbs vines too, so the pole (or Bowser) must be in sight."""
    if console.ram[memory.FOOTING] == memory.CLIMBING:
        for slot in range(memory.ENEMY_SLOTS):
            kind = console.ram[memory.ENEMY_KIND + slot]
            if kind == memory.FLAGPOLE or kind == memory.BOWSER:
                return True
    return False


@inlined
def ending(console: Record, whole_game: bool) -> int:
    if whole_game:
        if castle_won(console) and console.ram[memory.WORLD] == 7:
            return End.FLAG.value
        return End.DEATH.value if console.ram[memory.LIVES] == memory.GAME_OVER else End.NONE.value
    if castle_won(console) or on_flagpole(console):
        return End.FLAG.value
    dead = dying(console) or console.ram[memory.PLAYER_STATE] == memory.DEAD
    return End.DEATH.value if dead else End.NONE.value


@compiled
def play_frame(console: Record, cartridge: Record, screen: Record, buttons: int, whole_game: bool) -> int:
    """The stock environment's `step`. Returns an End."""
    never_inline()
    ram, released = console.ram, int64(0)
    run_frame(console, cartridge, screen, buttons)
    end = ending(console, whole_game)
    if end:
        return end
    if dying(console):
        ram[memory.PLAYER_STATE] = memory.DEAD
        run_frame(console, cartridge, screen, released)
    if castle_won(console):
        clock_at_axe = clock(console)
        for _ in range(LONGEST_SCENE):
            if clock(console) != clock_at_axe:
                break
            run_frame(console, cartridge, screen, released)
    if 1 < ram[memory.PIPE_TIMER] < 255:
        ram[memory.PIPE_TIMER] = 1
    for _ in range(LONGEST_SCENE):
        state = ram[memory.PLAYER_STATE]
        if (state >= memory.IN_CONTROL or state == memory.DEAD) and not castle_won(console):
            break
        ram[memory.TITLE_CARD_TIMER] = 0
        run_frame(console, cartridge, screen, released)
    return end
