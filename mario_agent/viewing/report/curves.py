"""Learning curves: for each group, the mean of its runs and the band between the lowest and the highest."""

from typing import NamedTuple

import numpy as np

from mario_agent.formats.metrics import Row
from mario_agent.viewing.report.groups import Group
from mario_agent.viewing.report.targets import verdict

POINTS = 100  # on a line of training's figures; more rows than that are averaged
MOST_POINTS = 400  # on a group's line
LEAST_EPISODES = 20  # behind a point of training's, so that one episode does not look like a collapse
OF_EPISODES = ("clear_rate", "distance", "reward")


class Chart(NamedTuple):
    name: str
    title: str
    main: str  # a name in the metrics
    second: str | None = None  # drawn dashed beside it
    second_is: str = ""
    percent: bool = False


CHARTS = (
    Chart("clear-rate", "Clear rate", "check_clear_rate", "clear_rate", "training", percent=True),
    Chart("distance", "Distance, in pixels", "check_distance", "distance", "training"),
    Chart("reward", "Reward of an episode", "check_reward", "reward", "training"),
    Chart("value", "Predicted value and return earned", "check_value", "check_return", "return earned"),
    Chart("loss", "Loss", "loss"),
    Chart("exploration", "Exploration", "exploration", percent=True),
)


class Curve(NamedTuple):
    x: np.ndarray
    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray
    runs: np.ndarray  # how many lie behind each point


def charts_for(groups: list[Group]) -> list[Chart]:
    """Those that have something to show. Another environment may have no distance, and no notion of a clear."""
    subjects = [subject for group in groups for subject in group.subjects]
    is_mario = any(subject.rows and not subject.settings.env for subject in subjects)

    def shows_something(chart: Chart) -> bool:
        names = (chart.main, chart.second)
        values = [row[name] for subject in subjects for row in subject.rows for name in names if name in row]
        return any(values) or (bool(values) and is_mario)

    return list(filter(shows_something, CHARTS))


def curve(group: Group, measure: str, across: str) -> Curve | None:
    """A run that met its target keeps its last value, or the mean would fall as the best runs finish.

    Any other run counts only as far as it went.
    """
    lines = [(_points(each.rows, measure, across), bool(verdict(each).met)) for each in group.subjects]
    lines = [(points, met) for points, met in lines if points.size]
    if not lines:
        return None
    x = np.unique(np.concatenate([points[0] for points, _ in lines]))
    x = x[x >= max(points[0, 0] for points, _ in lines)]
    if len(x) > MOST_POINTS:
        x = x[np.linspace(0, len(x) - 1, MOST_POINTS).round().astype(int)]
    y = np.array([np.interp(x, points[0], points[1], right=None if met else np.nan) for points, met in lines])
    return Curve(x, np.nanmean(y, axis=0), np.nanmin(y, axis=0), np.nanmax(y, axis=0), np.isfinite(y).sum(axis=0))


def _points(rows: list[Row], measure: str, across: str) -> np.ndarray:
    """(2, points). Checks are as they were logged, and training's rows are pooled."""
    episodes = np.diff([0, *(row.get("episodes", 0) for row in rows)]).clip(1)
    weights = episodes if measure in OF_EPISODES else np.ones(len(rows))
    table = [(row[across], row[measure], weight) for row, weight in zip(rows, weights, strict=True) if measure in row]
    x, y, weight = np.array(table, float).reshape(-1, 3).T
    if measure.startswith("check_") or not len(x):
        return np.array([x, y])
    least = max(weight.sum() / POINTS, LEAST_EPISODES if measure in OF_EPISODES else 1)
    # Pools are filled from the end, so that only the first can be short of episodes.
    pools = (weight[::-1].cumsum() - weight[::-1])[::-1] // least
    members = [pools == pool for pool in np.unique(pools)[::-1]]
    return np.array([(x[each][-1], np.average(y[each], weights=weight[each])) for each in members]).T
