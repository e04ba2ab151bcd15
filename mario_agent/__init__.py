"""Agents that play Super Mario Bros. from pixels."""

import sys
from importlib.util import find_spec
from pathlib import Path

if sys.version_info < (3, 12):  # noqa: UP036 - or the first sign would be a SyntaxError
    print("error: mario-agent and its game need Python 3.14. `uv run train.py` fetches it.", file=sys.stderr)
    raise SystemExit(2)

# Most Mario tutorials have a wrappers.py, and Python looks beside the script first.
_origin = getattr(find_spec("wrappers"), "origin", None)
if _origin and not (Path(_origin).name == "__init__.py" and Path(_origin).with_name("simulator.py").exists()):
    raise ImportError(
        f"{_origin} hides mario-agent's own package, which is also called wrappers. "
        "Rename yours, to my_wrappers for example, and change the lines that import it."
    )

from mario_agent.api import Interrupted, clip, evaluate, load, train  # noqa: E402
from wrappers.errors import InputError  # noqa: E402

__all__ = ["InputError", "Interrupted", "clip", "evaluate", "load", "train"]
