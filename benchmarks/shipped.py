"""A shipped agent's table: the standard test, then nes-py, no sticky buttons, The Lost Levels and whole games."""

import sys
from typing import Any

from common import command, table

TESTS = {
    "Standard test": [],
    "On nes-py": ["--engine", "nes-py", "--episodes", 10],
    "No sticky buttons": ["--sticky", 0, "--episodes", 50],
}


def cell(row: dict[str, Any]) -> str:
    return f"{row['clears']} of {row['episodes']}"


if __name__ == "__main__":
    name = sys.argv[1] if sys.argv[1:] else "pretrained"
    results = [command("evaluate", name, *flags) for flags in TESTS.values()]
    first, *others = (result["stages"] for result in results)
    rows = [
        [stage, cell(row), "{:.0%} to {:.0%}".format(*row["interval"]), *(cell(each[stage]) for each in others)]
        for stage, row in first.items()
    ]
    means = [f"{result['clear_rate']:.1%}" for result in results]
    table(["Stage", "Standard test", "95% interval", *list(TESTS)[1:]], [*rows, ["All", means[0], "", *means[1:]]])
    lost = command("evaluate", name, "--stage", "lost", "--episodes", 50)["stages"]
    table(["Stage", "Clears", "Mean distance"], ([s, cell(r), round(r["distance"])] for s, r in lost.items()))
    print(command("evaluate", name, "--game")["game"])
