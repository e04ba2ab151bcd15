"""Writes MP4 and GIF files a frame at a time, with the encoders inside PyAV."""

from base64 import b64encode
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from PIL import Image

from mario_agent.formats.storage import replacing
from wrappers.engines.palette import COLORS
from wrappers.threads import result_of

GIF_FPS = 20  # a GIF counts time in hundredths of a second, and browsers slow down the fastest ones

# One palette for the whole GIF: the console's colors, a coarse cube for other games, and grays.
_CUBE = np.stack(np.meshgrid(*[[0, 64, 128, 192, 255]] * 3), axis=-1).reshape(-1, 3)
_GIF_COLORS = np.concatenate([COLORS, _CUBE, np.arange(0, 256, 4)[:, None].repeat(3, axis=1)]).astype(np.uint8)


def data_url(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{b64encode(data).decode()}"


def _gif_frame(rgb: np.ndarray) -> av.VideoFrame:
    palette = Image.new("P", (1, 1))
    palette.putpalette(_GIF_COLORS.tobytes())
    indices = np.asarray(Image.fromarray(rgb).quantize(palette=palette, dither=Image.Dither.NONE))
    # The spare entries are transparent, which lets the encoder skip what stands still.
    argb = np.zeros((256, 4), np.uint8)
    argb[: len(_GIF_COLORS), 0], argb[: len(_GIF_COLORS), 1:] = 255, _GIF_COLORS
    return av.VideoFrame.from_ndarray((indices, argb), format="pal8")


@contextmanager
def recording(
    path: Path, size: tuple[int, int], fps: int, crf: int = 20
) -> Iterator[Callable[[Callable[[], np.ndarray]], None]]:
    """Gives a function to call once a frame, with a function that draws it. Ctrl-C keeps what there is.

    A higher `crf` makes an MP4 smaller and coarser.
    """
    gif = path.suffix.lower() == ".gif"
    every = max(round(fps / GIF_FPS), 1) if gif else 1
    interrupt, count = None, 0
    with (
        replacing(path) as partial,
        partial.open("wb") as file,
        av.open(file, "w", "gif" if gif else "mp4") as container,
        ThreadPoolExecutor(1) as encoder,  # it takes one frame while the next is played and drawn
    ):
        codec, pixels, options = (
            ("gif", "pal8", {}) if gif else ("libx264", "yuv420p", {"preset": "veryfast", "crf": str(crf)})
        )
        stream: Any = container.add_stream(
            codec, Fraction(fps, every), options, width=size[0], height=size[1], pix_fmt=pixels
        )

        encoding = encoder.submit(lambda: None)

        def encode(rgb: np.ndarray) -> None:
            container.mux(stream.encode(_gif_frame(rgb) if gif else av.VideoFrame.from_ndarray(rgb, "rgb24")))

        def add(draw: Callable[[], np.ndarray]) -> None:
            nonlocal count, encoding
            if count % every == 0:
                rgb = draw().copy()  # the next may be drawn over it
                result_of(encoding)
                encoding = encoder.submit(encode, rgb)
            count += 1

        try:
            yield add
        except KeyboardInterrupt as error:
            interrupt = error
        result_of(encoding)
        result_of(encoder.submit(lambda: container.mux(stream.encode())))  # what the codec still holds
    if interrupt:
        raise interrupt
