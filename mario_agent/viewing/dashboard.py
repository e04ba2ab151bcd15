"""Draws the game and, beside it, what the agent sees and thinks. Windows and videos show this same picture."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pygame

from mario_agent.agent import Agent
from mario_agent.formats.routes import AGENT, PERSON, SEARCH
from mario_agent.policies.controllers import REMEMBERED_VALUES, Thought
from mario_agent.policies.look_ahead.futures import Future
from mario_agent.probability import softmax
from mario_agent.viewing.attention import Heat
from mario_agent.viewing.canvas import ACCENT, BACKGROUND, BAD, DIM, GOOD, TEXT, TRACK, Canvas
from mario_agent.viewing.sight import draw_sight
from wrappers.actions import BUTTON_NAMES, describe
from wrappers.engines.palette import COLORS, HEIGHT, WIDTH
from wrappers.game.trails import LEAP
from wrappers.state import CENTER_X, CENTER_Y

SIZE = (768, 512)
GAME = (0, 0, 2 * WIDTH, 2 * HEIGHT)
PANEL, PANEL_WIDTH = 524, 232
LISTED_ACTIONS = 7  # of a longer list, the best
ENDINGS = {"flag": "Cleared", "death": "Died", "stuck": "Stuck", "time": "Out of time", "stopped": "Stopped"}
WHOLE_GAME_ENDINGS = {"flag": "The princess is saved", "death": "Game over", "time": "Game over"}
GAME_COLORS = COLORS.tolist()
SAFE, FATAL = (255, 255, 255), (255, 32, 32)  # apart for the color-blind too, and on every backdrop


class Scene(NamedTuple):
    """One moment of a game."""

    picture: np.ndarray
    stage: str
    label: str  # who plays
    end: str
    cause: str | None
    buttons: int
    share_of_area: float
    lives: int | None  # in a whole game
    scroll: int | None  # the x of the screen's left edge, unless this is a cutscene
    agent: Agent | None
    thought: Thought | None
    heat: Heat | None


def label(player: str, reads_ram: bool, look_ahead: bool, recorded: bool) -> str:
    if player == SEARCH:
        return "search, not an agent"
    if recorded:
        return f"recording: {player}{', look-ahead' * look_ahead}{', reads RAM' * reads_ram}"
    if look_ahead and player == AGENT:
        return f"look-ahead{', reads RAM' * reads_ram}"
    return {AGENT: "the agent reads RAM" if reads_ram else "the agent plays", PERSON: "you play"}[player]


def draw(surface: pygame.Surface, scene: Scene, status: str) -> None:
    canvas = Canvas(surface, SIZE)
    canvas.image(GAME, scene.picture, GAME_COLORS)
    if scene.heat and scene.heat.box:
        left, top, width, height = scene.heat.box
        canvas.overlay((2 * left, 2 * top, 2 * width, 2 * height), scene.heat.pixels, within=GAME)
    if scene.thought and scene.thought.futures and scene.scroll is not None and not scene.end:
        _draw_futures(canvas, scene.thought.futures, scene.scroll)
    if scene.end:
        _draw_ending(canvas, scene)
    canvas.text(PANEL, 20, scene.stage, size=30)
    room = PANEL_WIDTH - (50 if scene.lives is None else 100)
    canvas.text(PANEL + PANEL_WIDTH, 20, scene.label, ACCENT, anchor="midright", width=room)
    canvas.bar((PANEL, 38, PANEL_WIDTH, 8), scene.share_of_area, GOOD)
    if scene.lives is not None:
        canvas.text(PANEL + 48, 20, f"lives {scene.lives}", DIM)
    for place, (button, name) in enumerate(BUTTON_NAMES.items()):
        held, left = scene.buttons & button, PANEL + place * 39
        canvas.fill((left, 452, 37, 24), ACCENT if held else TRACK)
        canvas.text(left + 18.5, 464, name, BACKGROUND if held else DIM, 17, "center")
    if scene.agent and scene.thought:
        _draw_view(canvas, scene.agent, scene.thought, scene.heat)
        _draw_actions(canvas, scene.agent, scene.thought.scores, scene.thought.action)
        _draw_values(canvas, scene.thought.values)
    for number, line in enumerate(status.splitlines()):
        canvas.text(8, 489 + 14 * number, line, DIM, 17, width=SIZE[0] - 16)


def _draw_futures(canvas: Canvas, futures: Sequence[Future], scroll: int) -> None:
    """Where Mario went in each. A fatal one ends in a mark."""
    with canvas.clipped(GAME):
        for future in sorted(futures, key=lambda each: not each.lost):
            leaps = (abs(np.diff(future.path[:, 0])) > LEAP).nonzero()[0]  # a pipe leads off this screen
            points = 2 * (np.split(future.path, leaps + 1)[0] + (CENTER_X - scroll, CENTER_Y))
            points[:, 1] = points[:, 1].clip(max=GAME[3] - 4)
            canvas.line(points, FATAL if future.lost else SAFE)
            if future.lost and not len(leaps):
                canvas.fill((points[-1, 0] - 4, points[-1, 1] - 4, 8, 8), FATAL)
    canvas.fill((4, 456, 208, 20), BACKGROUND)
    for left, words, color in ((10, "Futures tried:", DIM), (112, "safe", SAFE), (160, "fatal", FATAL)):
        canvas.text(left, 466, words, color)


def _draw_ending(canvas: Canvas, scene: Scene) -> None:
    words = (ENDINGS if scene.lives is None else WHOLE_GAME_ENDINGS)[scene.end]
    if scene.cause and scene.cause != scene.end:
        words += f": {scene.cause}"
    canvas.fill((106, 72, 300, 40), BACKGROUND)
    color = {"flag": GOOD, "stopped": TEXT}.get(scene.end, BAD)
    canvas.text(WIDTH, 92, words, color, 32, "center", width=284)


def _draw_view(canvas: Canvas, agent: Agent, thought: Thought, heat: Heat | None) -> None:
    what = "What it reads from RAM" if agent.settings.reads_ram else "What it sees"
    canvas.text(PANEL, 62, f"{what}, after {agent.notes.get('steps', 0):,} steps", DIM, 17, width=PANEL_WIDTH)
    box = draw_sight(canvas, PANEL, 74, thought.observation)
    if heat:
        canvas.overlay(box, heat.pixels, within=box)


def _draw_actions(canvas: Canvas, agent: Agent, scores: np.ndarray, taken: int) -> None:
    if agent.network.kind == "policy":
        title, shares = "Probability of each action", softmax(scores)
        labels = [f"{share:.0%}" for share in shares]
    else:
        title, shares = "Value of each action", 0.05 + 0.95 * (scores - scores.min()) / max(np.ptp(scores), 1e-6)
        labels = [f"{value:.2f}" for value in agent.network.as_value(agent.network.tensor(scores)).tolist()]
    listed = np.sort(np.argsort(-scores)[:LISTED_ACTIONS])
    canvas.text(PANEL, 257, title if len(listed) == len(scores) else f"{title}: the best {len(listed)}", DIM, 17)
    for line, action in enumerate(listed):
        middle, color = 266 + 110 / len(listed) * (line + 0.5), ACCENT if action == taken else DIM
        canvas.text(PANEL, middle, describe(agent.buttons[action]), color, 18, width=72)
        canvas.bar((PANEL + 76, middle - 5, 114, 10), float(shares[action]), color)
        canvas.text(PANEL + PANEL_WIDTH, middle, labels[action], color, 18, "midright")


def _draw_values(canvas: Canvas, values: tuple[float, ...]) -> None:
    """The newest is at the right, and the scale fits those in sight."""
    top, width, height = 400, 190, 44
    low, high = min(values), max(values)
    canvas.text(PANEL, 390, "Value of the state, over time", DIM, 17)
    canvas.text(PANEL + PANEL_WIDTH, 390, f"{values[-1]:.2f}", GOOD, 18, "midright")
    canvas.fill((PANEL, top, width, height), TRACK)
    canvas.text(PANEL + PANEL_WIDTH, top + 7, f"{high:.2f}", DIM, 15, "midright")
    canvas.text(PANEL + PANEL_WIDTH, top + height - 5, f"{low:.2f}", DIM, 15, "midright")
    across = np.linspace(PANEL, PANEL + width - 1, REMEMBERED_VALUES)[-len(values) :]
    down = top + 3 + (height - 6) * (high - np.array(values)) / max(high - low, 1e-6)
    canvas.line(np.column_stack([across, down]), GOOD)
