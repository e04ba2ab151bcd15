"""What gym-super-mario-bros does around each frame: notice the end, and hurry past scenes without control."""

from typing import Any

from numpy import int64

from wrappers import game
from wrappers.engines.fast.console import run_frame
from wrappers.engines.fast.state import Record, compiled, inlined, never_inline
from wrappers.game import End

LONGEST_SCENE = 10_000  # frames; the bound keeps a game that has crashed from hanging its caller


@inlined
def clock(console: Record) -> Any:
    ram = console.ram
    return int64(ram[game.CLOCK]) * 100 + int64(ram[game.CLOCK + 1]) * 10 + int64(ram[game.CLOCK + 2])


@inlined
def dying(console: Record) -> bool:
    return console.ram[game.PLAYER_STATE] == game.DYING or console.ram[game.Y_PAGE] > 1


@inlined
def castle_won(console: Record) -> bool:
    return console.ram[game.GAME_MODE] == game.CASTLE_WON


@inlined
def on_flagpole(console: Record) -> bool:
    """Mario climbs vines too, so the pole (or Bowser) must be in sight."""
    if console.ram[game.FOOTING] == game.CLIMBING:
        for slot in range(game.ENEMY_SLOTS):
            kind = console.ram[game.ENEMY_KIND + slot]
            if kind == game.FLAGPOLE or kind == game.BOWSER:
                return True
    return False


@inlined
def ending(console: Record, whole_game: bool) -> int:
    if whole_game:
        if castle_won(console) and console.ram[game.WORLD] == 7:
            return End.FLAG.value
        return End.DEATH.value if console.ram[game.LIVES] == game.GAME_OVER else End.NONE.value
    if castle_won(console) or on_flagpole(console):
        return End.FLAG.value
    dead = dying(console) or console.ram[game.PLAYER_STATE] == game.DEAD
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
        ram[game.PLAYER_STATE] = game.DEAD
        run_frame(console, cartridge, screen, released)
    if castle_won(console):
        clock_at_axe = clock(console)
        for _ in range(LONGEST_SCENE):
            if clock(console) != clock_at_axe:
                break
            run_frame(console, cartridge, screen, released)
    if 1 < ram[game.PIPE_TIMER] < 255:
        ram[game.PIPE_TIMER] = 1
    for _ in range(LONGEST_SCENE):
        state = ram[game.PLAYER_STATE]
        if (state >= game.IN_CONTROL or state == game.DEAD) and not castle_won(console):
            break
        ram[game.TITLE_CARD_TIMER] = 0
        run_frame(console, cartridge, screen, released)
    return end
