"""Eyes read the game's state from the frames of the tiles view: the terrain, the objects and Mario's motion.

Each part has a target in the true state, so they learn far faster than they could from actions alone.
Positions here are in tiles from the window's corner, unless they say otherwise.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from mario_agent.accelerate.cells import cut_into_cells, look_up
from wrappers import state
from wrappers.stack import DEPTH
from wrappers.tiles import CELL, FIRST_TILE_Y, GRID, TILE

CANDIDATES = 16  # cells that get a closer look for an object
LEAST_CHANNELS = 32  # for each cell. With fewer, hammers are read poorly
NEAR_ROWS, NEAR_COLUMNS = 24, 20  # of the frame around Mario, from which his own motion is read
NEAR_CORNER = (-35, -11)  # in the game's pixels from his position
_HEIGHT = state.MARIO_FIELDS.index("height")


class Reading(NamedTuple):
    """What the eyes see. The first three are laid out as in the state."""

    terrain: Tensor
    mario: Tensor
    objects: Tensor  # (batch, CANDIDATES, OBJECT_SIZE). Each counts as much as it is likely to be present
    # For the loss.
    proposals: Tensor  # (batch, cells): the logit that an object is near each
    cells: Tensor  # (batch, CANDIDATES): those that were proposed
    logits: Tensor  # `objects`, with its probabilities as logits


class MotionLinear(nn.Linear):
    """A layer over pixels that sees the newest frame, and how each older one differs from it."""

    mix: Tensor

    def __init__(self, pixels: int, outputs: int) -> None:
        super().__init__(pixels * DEPTH, outputs)
        mix = 2 * torch.eye(DEPTH)
        mix[:-1, -1], mix[-1, -1] = -2, 1
        self.register_buffer("mix", 2 * mix, persistent=False)

    def forward(self, pixels: Tensor) -> Tensor:
        """`pixels` ends in (rows, columns, DEPTH). Mixing the few weights is cheaper than mixing every pixel."""
        weight = (self.weight.view(-1, DEPTH) @ self.mix).view_as(self.weight)
        if pixels.dtype == torch.uint8:
            weight = weight / 255
        dtype = torch.bfloat16 if torch.is_autocast_enabled(pixels.device.type) else torch.float32
        rows = pixels.to(dtype, memory_format=torch.contiguous_format).flatten(-3)
        return functional.linear(rows, weight, self.bias)


class Eyes(nn.Module):
    def __init__(self, actions: int, units: int) -> None:
        """They grow with the `units` of the dense layer that they feed."""
        super().__init__()
        channels = max(math.ceil(units / 8), LEAST_CHANNELS)
        pixel_width, mario_width, width = 2 * channels, 3 * channels, 4 * channels
        self.each_cell = nn.Sequential(
            MotionLinear(CELL**2, pixel_width), nn.ReLU(True), nn.Linear(pixel_width, channels), nn.ReLU(True)
        )
        self.cell_head = nn.Linear(channels, len(state.LAYERS) + 1)
        self.closer_look = nn.Sequential(nn.Linear(9 * channels, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU())
        self.object_head = nn.Linear(width, state.OBJECT_SIZE)
        self.near_mario = MotionLinear(NEAR_ROWS * NEAR_COLUMNS, mario_width)
        self.previous_action = nn.Embedding(actions, mario_width)
        self.mario_layers = nn.Sequential(nn.ReLU(), nn.Linear(mario_width, mario_width), nn.ReLU())
        self.mario_head = nn.Linear(mario_width, state.MARIO_SIZE)

        for layer in (*self.each_cell, *self.closer_look):
            if isinstance(layer, nn.Linear):
                nn.init.kaiming_uniform_(layer.weight, nonlinearity="relu")
        nn.init.normal_(self.object_head.weight, std=0.01)
        nn.init.normal_(self.previous_action.weight, std=0.1)
        with torch.no_grad():  # most cells hold nothing
            self.cell_head.bias.copy_(torch.tensor([-1, -4, -3]))
            self.object_head.bias[0] = -3

    def forward(self, frames: Tensor, previous_actions: Tensor, focus: Tensor) -> Reading:
        """`focus` is the point that the camera follows, in the game's pixels from the window's corner."""
        pixels = frames.permute(0, 2, 3, 1)
        cells, places = cut_into_cells(pixels, CELL, GRID, GRID)
        features = self.each_cell(cells)
        tiles, proposals = look_up(self.cell_head(features).float(), places).split([len(state.LAYERS), 1], dim=3)

        proposals = proposals.flatten(1)
        tie_break = 1e-4 * torch.arange(GRID**2, device=frames.device)  # or each device would choose its own way
        chosen = (proposals - tie_break).topk(CANDIDATES, dim=1).indices
        found = self.object_head(self.closer_look(_neighborhoods(features, places, chosen))).float()
        present, offset, speed, kind = found.split([1, 2, 2, len(state.KINDS)], dim=2)
        place = (_center_of(chosen) + offset / 2 - middle_of_mario(focus)[:, None]) * TILE / state.DISTANCE_UNIT
        objects = torch.cat([present.sigmoid(), place, speed / 2, kind.softmax(dim=2)], dim=2)
        logits = torch.cat([present, place, speed / 2, kind], dim=2)

        around = self.near_mario(_around_mario(pixels, focus)) + self.previous_action(previous_actions)
        mario = self.mario_head(self.mario_layers(around)).float()
        height = state.height_of(focus[:, 1:] + FIRST_TILE_Y).clamp(min=state.LOWEST)
        mario = torch.cat([mario[:, :_HEIGHT], height, mario[:, _HEIGHT + 1 :]], dim=1)
        with torch.autocast(frames.device.type, enabled=False):
            return Reading(_slide(tiles.sigmoid(), focus), mario, objects, proposals, chosen, logits)


def middle_of_mario(focus: Tensor) -> Tensor:
    return torch.stack([focus[:, 0] + state.CENTER_X, focus[:, 1] + state.CENTER_Y], dim=1) / TILE


def _center_of(cells: Tensor) -> Tensor:
    return torch.stack([cells % GRID, cells // GRID], dim=-1) + 0.5


def _neighborhoods(features: Tensor, places: Tensor, cells: Tensor) -> Tensor:
    """The features of the 3x3 cells around each of `cells`, and 0 for those beyond the window."""
    side, three = GRID + 2, torch.arange(3, device=cells.device)
    games = torch.arange(len(cells), device=cells.device)[:, None]
    corners = (games * side + cells // GRID) * side + cells % GRID
    around = corners[..., None] + (three[:, None] * side + three).flatten()
    padded = functional.pad(places + 1, (1, 1, 1, 1)).flatten()
    return look_up(functional.pad(features.float(), (0, 0, 1, 0)), padded[around]).flatten(2)


def _around_mario(pixels: Tensor, focus: Tensor) -> Tensor:
    left, top = (((focus[:, axis] + NEAR_CORNER[axis]) * CELL / TILE).round().long() for axis in range(2))
    rows = top[:, None] + torch.arange(NEAR_ROWS, device=pixels.device)
    inside = (rows >= 0) & (rows < GRID * CELL)
    strips = pixels.unfold(2, NEAR_COLUMNS, 1).transpose(3, 4)
    games = torch.arange(len(pixels), device=pixels.device)[:, None]
    return strips[games, rows * inside, left[:, None]] * inside[..., None, None]


def _slide(tiles: Tensor, focus: Tensor) -> Tensor:
    """From cells that are fixed to the stage, (batch, rows, columns, layers), to the state's, which move with Mario."""
    first = torch.stack([focus[:, 0] - state.BEHIND, focus[:, 1] - state.ABOVE], dim=1) / TILE
    columns = first[:, :1] + torch.arange(state.COLUMNS, device=tiles.device)
    rows = first[:, 1:] + torch.arange(state.ROWS, device=tiles.device)
    terrain = _shares(rows)[:, None] @ tiles.movedim(3, 1) @ _shares(columns).transpose(1, 2)[:, None]
    below_screen = (rows - (GRID - 1)).clamp(0, 1)[..., None]
    return torch.cat([(terrain[:, 0] - below_screen).flatten(1), terrain[:, 1:].flatten(1)], dim=1)


def _shares(places: Tensor) -> Tensor:
    """How much of a tile that begins at each place lies in each of the GRID cells along that axis."""
    return (1 - (places[..., None] - torch.arange(GRID, device=places.device)).abs()).clamp(min=0)


def reading_loss(reading: Reading, true_state: Tensor, focus: Tensor) -> Tensor:
    """How far the reading is from the state that RAM gave."""
    terrain, mario, objects = true_state.split([state.TERRAIN_SIZE, state.MARIO_SIZE, state.OBJECTS_SIZE], dim=1)
    objects = objects.unflatten(1, (state.OBJECTS, state.OBJECT_SIZE))
    # Below the screen the terrain is negative, and known without looking.
    seen = reading.terrain.nan_to_num().clamp(0, 1) * 0.998 + 0.001
    terrain_loss = functional.binary_cross_entropy(seen, terrain.clamp(0, 1), reduction="sum")
    mario_errors = (reading.mario - mario).abs()
    mario_loss = mario_errors.sum() + 3 * mario_errors[:, :_HEIGHT].sum()  # his two speeds matter most
    return (0.2 * terrain_loss + mario_loss + _object_loss(reading, objects, focus)) / len(focus)


def _object_loss(reading: Reading, objects: Tensor, focus: Tensor) -> Tensor:
    """Each true object is shared among the four cells around it, and falls mostly to the nearest."""
    places = objects[..., 1:3] * state.DISTANCE_UNIT / TILE + middle_of_mario(focus)[:, None]
    shares = functional.normalize(_shares((places - 0.5).clamp(0, GRID - 1)) ** 3, p=1, dim=3)
    shares = (shares[:, :, 1, :, None] * shares[:, :, 0, None, :]).flatten(2) * objects[
        ..., :1
    ]  # (batch, objects, cells)
    matches = shares.gather(2, reading.cells[:, None].expand(-1, state.OBJECTS, -1))

    def cross_entropy(logits: Tensor, amount: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(logits, amount.clamp(max=1), reduction="sum")

    proposed = cross_entropy(reading.proposals, 4 * shares.sum(dim=1))  # generous, so that none is missed
    present = cross_entropy(reading.logits[..., 0], matches.sum(dim=1))
    gaps = (reading.logits[:, None, :, 1:5] - objects[:, :, None, 1:5]).abs() * matches[..., None]
    kind = -(matches.transpose(1, 2) @ objects[..., 5:] * reading.logits[..., 5:].log_softmax(dim=2)).sum()
    return proposed / 2 + present + 8 * gaps[..., :2].sum() + 2 * gaps[..., 2:].sum() + kind / 2
