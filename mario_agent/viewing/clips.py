"""A video of one episode, for Python and for notebooks."""

from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mario_agent.formats.storage import check_output
from mario_agent.viewing.playback import play_through
from mario_agent.viewing.show import Show
from mario_agent.viewing.video import data_url


@dataclass(frozen=True)
class Clip:
    episode: dict[str, Any]  # as `play --json` gives each
    path: Path | None
    data: bytes = field(repr=False)

    def _repr_html_(self) -> str:
        if self.data.startswith(b"GIF"):
            return f'<img src="{data_url("image/gif", self.data)}" alt="The agent plays">'
        return f'<video src="{data_url("video/mp4", self.data)}" controls autoplay loop muted></video>'


def record_clip(show: Show, file: Path | None) -> Clip:
    with TemporaryDirectory() as folder, closing(show):
        check_output(path := file or Path(folder) / "clip.mp4", ".mp4", ".gif")
        play_through(show, 1, path, lambda: None)
        return Clip(show.results()[0], file, path.read_bytes())
