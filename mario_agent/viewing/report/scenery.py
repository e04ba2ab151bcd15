"""Pictures made by playing an episode's recorded buttons again: a map of its stage, and a clip."""

from dataclasses import replace
from functools import partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from mario_agent.viewing.video import data_url, recording
from wrappers.engines import Engine, make_engine
from wrappers.engines.palette import COLORS, HEIGHT, WIDTH, to_rgb
from wrappers.frames import SCORE_BAR
from wrappers.game import memory
from wrappers.game.cartridges import Cartridge
from wrappers.game.stages import Stage

MAP_HEIGHT, STRIP = HEIGHT - SCORE_BAR, 16  # a map is pieced together from upright strips of this width
LOOK_EVERY = 12  # frames
CLIP_EVERY = 2  # frames
CRF = 27
AFTERMATH = 0.6  # seconds of the death scene at a clip's end
SPRITE_BYTES = 0xFF0  # of a cartridge's tiles. The one sprite after them times the score bar, and must stay

Strips = dict[tuple[int, int], np.ndarray]  # color indices, by area and by x // STRIP


def _play(engine: Engine, buttons: bytes, draw: bool) -> bool:
    """Returns whether they ended the episode."""
    ends = np.zeros(1, np.int8)
    if buttons:
        engine.advance(np.array([0]), np.array([list(buttons)], np.uint8), ends, draw)
    return bool(ends[0])


class Replayer:
    def __init__(self, cartridge: Cartridge) -> None:
        self._fps, self._engine = cartridge.frames_per_second, make_engine("fast", 1, cartridge)
        # With blank sprites it plays the same, and a map shows no enemy that was cut in two as it moved.
        bare = replace(cartridge, tiles=bytes(SPRITE_BYTES) + cartridge.tiles[SPRITE_BYTES:])
        self._bare_engine = make_engine("fast", 1, bare)

    def survey(self, stage: Stage, buttons: bytes, strips: Strips) -> None:
        """Add the scenery that these buttons bring into view."""
        engine = self._bare_engine
        engine.boot(0, stage)
        ram, picture = engine.ram[0], engine.pictures[0, SCORE_BAR:]
        for first in range(0, len(buttons), LOOK_EVERY):
            chunk = buttons[first : first + LOOK_EVERY]
            area = int(memory.area(ram))
            ended = _play(engine, chunk[:-1], draw=False)
            left = memory.scroll(ram)  # the picture lags a frame behind RAM
            if ended or _play(engine, chunk[-1:], draw=True) or memory.stage_number(ram) != stage.number:
                return
            if area == memory.area(ram) and abs(memory.scroll(ram) - left) < STRIP:  # so no pipe came between
                for x in range(left + -left % STRIP, left + WIDTH - STRIP + 1, STRIP):
                    strips.setdefault((area, x // STRIP), picture[:, x - left : x - left + STRIP].copy())

    def clip(self, stage: Stage, buttons: bytes, seconds: int) -> str:
        """The episode's last seconds, as the URL of an MP4."""
        engine, start = self._engine, max(len(buttons) - seconds * self._fps, 0)
        engine.boot(0, stage)
        _play(engine, buttons[:start], draw=False)
        picture = partial(to_rgb, engine.pictures[0])
        with TemporaryDirectory() as folder:
            with recording(path := Path(folder) / "clip.mp4", (WIDTH, HEIGHT), self._fps // CLIP_EVERY, CRF) as add:
                ended = False
                for first in range(start, len(buttons), CLIP_EVERY):
                    ended = _play(engine, buttons[first : first + CLIP_EVERY], draw=True)
                    add(picture)
                    if ended:
                        break
                for _ in range(round(AFTERMATH * self._fps / CLIP_EVERY) if ended else 0):
                    for _ in range(CLIP_EVERY):
                        engine.advance_uncut(0, 0)
                    add(picture)
            return data_url("video/mp4", path.read_bytes())


def png(indices: np.ndarray) -> str:
    image, data = Image.fromarray(indices), BytesIO()
    image.putpalette(COLORS.tobytes())
    image.save(data, "png")
    return data_url("image/png", data.getvalue())
