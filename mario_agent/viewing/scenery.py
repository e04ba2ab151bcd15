"""Pictures made by playing an episode's recorded buttons again: a map of its stage, and a clip."""

from functools import partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from mario_agent.viewing.video import recording
from wrappers.engines import make_engine
from wrappers.engines.palette import COLORS, HEIGHT, WIDTH, to_rgb
from wrappers.frames import SCORE_BAR
from wrappers.game import memory
from wrappers.game.cartridges import Cartridge
from wrappers.game.stages import Stage
from wrappers.practice.search import play_back

CLIP_EVERY = 2  # frames


def panoramas(stage: Stage, buttons: bytes, cartridge: Cartridge) -> dict[int, np.ndarray]:
    """For each area visited, color indices pieced together from the columns that scrolled into view."""
    engine = make_engine("fast", 1, cartridge)
    ram, picture = engine.ram[0], engine.pictures[0, SCORE_BAR:]
    areas: dict[int, np.ndarray] = {}
    known: dict[int, int] = {}
    last_area, left = -1, 0
    for _ in play_back(engine, stage, buttons, draw=True):
        area = int(memory.area(ram))
        if area == last_area and abs(memory.scroll(ram) - left) < 16:
            if area not in areas:
                areas[area], known[area] = np.full((HEIGHT - SCORE_BAR, 1 << 16), 0x0F, np.uint8), 0
            start = max(known[area], left)
            if start < left + WIDTH <= areas[area].shape[1]:
                areas[area][:, start : left + WIDTH], known[area] = picture[:, start - left :], left + WIDTH
        last_area, left = area, memory.scroll(ram)  # the picture lags a frame behind RAM
    return {area: indices[:, : known[area]] for area, indices in areas.items()}


def png(indices: np.ndarray) -> bytes:
    image, data = Image.fromarray(indices), BytesIO()
    image.putpalette(COLORS.tobytes())
    image.save(data, "png")
    return data.getvalue()


def clip(stage: Stage, buttons: bytes, cartridge: Cartridge) -> bytes:
    """An MP4 file's bytes."""
    engine = make_engine("fast", 1, cartridge)
    with TemporaryDirectory() as folder:
        with recording(
            path := Path(folder) / "clip.mp4", (WIDTH, HEIGHT), cartridge.frames_per_second // CLIP_EVERY
        ) as add:
            for frame, _ in enumerate(play_back(engine, stage, buttons, draw=True)):
                if frame % CLIP_EVERY == 0:
                    add(partial(to_rgb, engine.pictures[0]))
        return path.read_bytes()
