"""Sets a network's predicted values beside the returns that it then really earned, which shows overestimation."""

import numpy as np

from mario_agent.stepping import Episode, Step
from wrappers.game.ends import End

UNSEEN = 0.05  # after a time limit the rest of a return is unknown, so a state counts only if that weighs less


class Estimates:
    """Follows one episode of each game."""

    def __init__(self, gamma: float) -> None:
        self._gamma = gamma
        self._steps: list[np.ndarray] = []

    def observe(self, step: Step) -> None:
        self._steps.append(np.stack([step.decision["value"], step.reward, self._gamma * step.info["discount"]]))

    def of(self, index: int, episode: Episode) -> dict[str, float]:
        """The sums over the states that count, and their number."""
        sums = {"states": 0.0, "value": 0.0, "return": 0.0}
        earned, unseen = 0.0, float(episode.end == End.LIMIT)
        for step in reversed(self._steps[: episode.steps]):
            value, reward, discount = step[:, index].tolist()
            earned, unseen = reward + discount * earned, discount * unseen
            if unseen < UNSEEN:
                sums = {"states": sums["states"] + 1, "value": sums["value"] + value, "return": sums["return"] + earned}
        return sums


def mean_estimates(episodes: list[Episode]) -> dict[str, float]:
    """The mean predicted value and the mean return of the same states, if any count."""
    sums = [episode.facts["estimates"] for episode in episodes]
    states = sum(each["states"] for each in sums)
    return {name: sum(each[name] for each in sums) / states for name in ("value", "return")} if states else {}
