"""Play with look-ahead. Give an agent, then any of: stages, lost, games, replay, window. The last needs a display."""

import sys
import time
from contextlib import closing

import numpy as np
import torch
from common import command, table

import mario_agent
from mario_agent.calls import Playing
from mario_agent.viewing.shows import make_show
from mario_agent.viewing.window import Window, has_display

EPISODES = {"teacher": (10, 4, 20), "pretrained": (2, 1, 1)}  # of each stage, of each lost one, and whole games
LATE = 1.5  # times a frame's length, since the frame before


def clears(agent: str, stage: str, episodes: int) -> None:
    result = command("evaluate", agent, "--look-ahead", "--stage", stage, "--episodes", episodes)
    rows = result["stages"] | {"All": result["all"]}
    table(
        ["With look-ahead", "Clears", "Lost to"],
        ([name, f"{row['clears']} of {row['episodes']}", row["causes"] or ""] for name, row in rows.items()),
    )
    print(f"{result['wall']:.0f} s")


def window(agent: str, stage: str) -> list[object]:
    """One episode at the cartridge's own speed."""
    shown_at: list[float] = []
    assert has_display()
    with closing(make_show(Playing(look_ahead=True, stage=stage), mario_agent.load(agent))) as show:
        Window(show, False, 1, lambda: None, lambda: shown_at.append(time.perf_counter())).run()
    gaps = np.diff(shown_at) * show.fps
    return [stage, len(gaps), f"{(gaps < LATE).mean():.2%}", f"{1000 * gaps.max() / show.fps:.0f} ms"]


if __name__ == "__main__":
    agent, *parts = sys.argv[1:] or ["teacher"]
    parts = parts or ["stages", "lost", "games", "replay", "window"]
    each_stage, each_lost, games = EPISODES.get(agent, EPISODES["pretrained"])
    if "stages" in parts:
        clears(agent, "all", each_stage)
    if "lost" in parts:
        clears(agent, "lost", each_lost)
    if "games" in parts:
        print("With look-ahead:", command("evaluate", agent, "--look-ahead", "--game", "--episodes", games)["game"])
    if "replay" in parts:
        print(command("play", agent, "--look-ahead", "--game", "--headless", "--engine", "nes-py")["episodes"])
    if "window" in parts:
        torch.set_num_threads(1)  # as play does
        rows = (window(agent, stage) for stage in ("5-3", "8-3", "8-4", "L1-2"))
        table(["With look-ahead", "Frames", "On time", "Longest"], rows)
