"""A shipped agent's figures: the standard test, then nes-py, The Lost Levels and whole games."""

import sys
from typing import Any

from common import command, table

ON_NES_PY = {"pretrained": 3, "teacher": 2}  # episodes of each stage


def row(name: str, figures: dict[str, Any]) -> list[str]:
    return [name, f"{figures['clears']} of {figures['episodes']}", "{:.0%} to {:.0%}".format(*figures["interval"])]


if __name__ == "__main__":
    agent = sys.argv[1] if sys.argv[1:] else "pretrained"
    standard = command("evaluate", agent)
    rows = standard["stages"] | {
        "All": standard["all"],
        "On nes-py": command("evaluate", agent, "--engine", "nes-py", "--episodes", ON_NES_PY[agent])["all"],
        "The Lost Levels": command("evaluate", agent, "--stage", "lost", "--episodes", 10)["all"],
    }
    table(["", "Clears", "95% interval"], (row(name, figures) for name, figures in rows.items()))
    print(command("evaluate", agent, "--game")["game"])
