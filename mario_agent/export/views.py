"""The views of wrappers/ once more, as tensor operations that ONNX has. Tests hold the two equal.

Each takes the RGB screens and the RAM of the last four decisions, and gives the stack of frames, from 0 to 255.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from wrappers import frames, state, tiles
from wrappers.engines import palette
from wrappers.engines.palette import HEIGHT, WIDTH
from wrappers.frames import ABOVE, BEHIND, COLUMNS_PER_PIXEL, ROWS_PER_PIXEL, SCORE_BAR
from wrappers.game import memory
from wrappers.game.memory import FIRST_TILE_Y, TILE
from wrappers.stack import SIZE


class ColorIndices(nn.Module):
    """As `palette.from_rgb`."""

    def __init__(self) -> None:
        super().__init__()
        self.index_of = nn.Buffer(torch.tensor(palette.INDEX_OF).flatten())

    def forward(self, pixels: Tensor) -> Tensor:
        red, green, blue = (pixels.long() // 4).unbind(-1)
        return self.index_of[(red * 64 + green) * 64 + blue].long()


class Shaded(nn.Module):
    """Some rows and columns of each screen in the contrast shades, and whether each pixel lies on the screen."""

    def __init__(self) -> None:
        super().__init__()
        self.color_indices = ColorIndices()
        self.shades = nn.Buffer(torch.tensor(frames.SHADES, dtype=torch.float32))

    def forward(self, screens: Tensor, rows: Tensor, columns: Tensor) -> tuple[Tensor, Tensor]:
        pixels, inside = _sample(screens, rows, columns)
        backdrops = self.color_indices(screens[:, 4, 4])
        return self.shades[backdrops].gather(1, self.color_indices(pixels).flatten(1)).view(inside.shape), inside


class Window(nn.Module):
    """The follow view, or the steady one with its frames lined up."""

    def __init__(self, steady: bool) -> None:
        super().__init__()
        self.steady, self.shaded = steady, Shaded()

    def forward(self, screens: Tensor, ram: Tensor) -> Tensor:
        x, y = _position(ram)
        left, top = ram[:, memory.SCREEN_X].long() - BEHIND, y - ABOVE
        if not self.steady:
            return self._cut(screens, left, top)
        stack = self._cut(screens, left - x % COLUMNS_PER_PIXEL, top - y % ROWS_PER_PIXEL)
        stack = stack * (torch.arange(SIZE) > 0)[:, None]  # the top row is blank
        return _line_up(stack, x // COLUMNS_PER_PIXEL, y // ROWS_PER_PIXEL)

    def _cut(self, screens: Tensor, left: Tensor, top: Tensor) -> Tensor:
        rows, columns = _span(top, SIZE, ROWS_PER_PIXEL), _span(left, SIZE * COLUMNS_PER_PIXEL)
        shades, inside = self.shaded(screens, rows, columns)
        window = shades * (inside & (rows >= SCORE_BAR)[:, :, None])
        return _rounded(window.unflatten(2, (SIZE, COLUMNS_PER_PIXEL)).mean(dim=3))


class Full(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.color_indices = ColorIndices()
        self.grays = nn.Buffer(torch.tensor(frames.GRAYS, dtype=torch.float32))
        self.down, self.across = nn.Buffer(_shrinking(HEIGHT)), nn.Buffer(_shrinking(WIDTH))

    def forward(self, screens: Tensor, ram: Tensor) -> Tensor:
        return _rounded(self.down @ self.grays[self.color_indices(screens)] @ self.across.T)


class Tiles(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.shaded, self.shrinking = Shaded(), nn.Buffer(_shrinking(tiles.SIDE))

    def forward(self, screens: Tensor, ram: Tensor) -> Tensor:
        (x, y), ram = _position(ram), ram.long()
        scroll = ram[:, memory.SCROLL_PAGE] * 256 + ram[:, memory.SCROLL_PIXEL] - ram[:, memory.SCROLLED]
        left, top = (x - state.BEHIND) // TILE * TILE - scroll, torch.full_like(y, FIRST_TILE_Y)
        shades, inside = self.shaded(screens, _span(top, tiles.SIDE), _span(left, tiles.SIDE))
        stack = _rounded(self.shrinking @ shades.where(inside, tiles.BEYOND) @ self.shrinking.T)
        return _line_up(stack, x // TILE * tiles.CELL, top)


def focus(ram: Tensor) -> Tensor:
    """As `tiles.focus`."""
    x, y = _position(ram)
    return torch.stack([state.BEHIND + x % TILE, y - FIRST_TILE_Y], dim=1).float()


def _position(ram: Tensor) -> tuple[Tensor, Tensor]:
    ram = ram.long()
    x = ram[:, memory.X_PAGE] * 256 + ram[:, memory.X_PIXEL]
    return x, (ram[:, memory.Y_PAGE] - 1) * 256 + ram[:, memory.Y_PIXEL]


def _span(first: Tensor, length: int, step: int = 1) -> Tensor:
    return first[:, None] + step * torch.arange(length)


def _sample(images: Tensor, rows: Tensor, columns: Tensor) -> tuple[Tensor, Tensor]:
    """Each image's pixels in these rows and columns, and whether each of them lies inside it."""
    count, height, width = images.shape[:3]
    kept_rows, kept_columns = rows.clamp(0, height - 1), columns.clamp(0, width - 1)
    places = (torch.arange(count)[:, None] * height + kept_rows)[:, :, None] * width + kept_columns[:, None]
    pixels = images.flatten(0, 2).index_select(0, places.flatten()).unflatten(0, places.shape)
    return pixels, (rows == kept_rows)[:, :, None] & (columns == kept_columns)[:, None]


def _line_up(stack: Tensor, camera_x: Tensor, camera_y: Tensor) -> Tensor:
    """As `stack.line_up`, where a camera's position wraps at 256."""
    right, down = ((camera[-1] - camera + 128) % 256 - 128 for camera in (camera_x, camera_y))
    shifted, inside = _sample(stack, _span(down, SIZE), _span(right, SIZE))
    return shifted * inside


def _rounded(values: Tensor) -> Tensor:
    """Halves go up, as they do in OpenCV."""
    return (values + 0.5).floor()


def _shrinking(length: int) -> Tensor:
    """The matrix that averages `length` pixels down to SIZE."""
    firsts, weights = frames.coverage(length)
    matrix = np.zeros((SIZE, length), np.float32)
    np.put_along_axis(matrix, firsts.astype(np.int64)[:, None] + np.arange(weights.shape[1]), weights, axis=1)
    return torch.from_numpy(matrix)


VIEWS: dict[str, Callable[[], nn.Module]] = {
    "steady": partial(Window, steady=True),
    "follow": partial(Window, steady=False),
    "full": Full,
    "tiles": Tiles,
}
