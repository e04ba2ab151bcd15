"""The libraries that an ordinary installation leaves out."""

from importlib.util import find_spec

from wrappers.errors import InputError


def require_extra(extra: str, *modules: str) -> None:
    for module in modules:
        if not find_spec(module):
            raise InputError(
                f"This needs {module}, which is not installed. In mario-agent's folder, "
                f'run `uv sync --extra {extra}` or `pip install ".[{extra}]"`.'
            )
