"""Returns and advantages, as pure functions. Time runs along the first axis.

`discount_t` is the environment's own discount for each step, which multiplies gamma. It is usually 1.
"""

import numpy as np


def n_step_return(
    r_t: np.ndarray, discount_t: np.ndarray, stop_t: np.ndarray, gamma: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The discounted sum of up to n rewards (Sutton and Barto, chapter 7). Inputs are (n, batch).

    A terminal step's `discount_t` is 0. A sum goes no further than the first step with `stop_t`, such as an
    episode's last. Returns the sum, the discount for the value that follows it, and its last step.
    """
    went_on = np.logical_and.accumulate(~stop_t[:-1], axis=0)
    last = went_on.sum(axis=0)
    steps = np.arange(len(r_t))[:, None]
    after = gamma ** (steps + 1) * discount_t.cumprod(axis=0)
    before = np.concatenate([np.ones_like(after[:1]), after[:-1]])
    total = (r_t * before * (steps <= last)).sum(axis=0)
    return total.astype(np.float32), after[last, np.arange(len(last))].astype(np.float32), last


def generalized_advantages(
    r_t: np.ndarray,
    v_t: np.ndarray,
    done_t: np.ndarray,
    last_value: np.ndarray | float,
    gamma: float,
    lambda_: float,
    bootstrap_t: np.ndarray | float = 0.0,
    discount_t: np.ndarray | float = 1.0,
) -> np.ndarray:
    """Generalized advantage estimation (Schulman et al., 2016), over shapes (T,) or (T, envs).

    `done_t` cuts the chain. Where a time limit did that, `bootstrap_t` holds the value of the
    episode's real last observation; elsewhere it is 0.
    """
    v_tp1 = np.concatenate([v_t[1:], np.broadcast_to(last_value, v_t[:1].shape)])
    delta_t = r_t + gamma * discount_t * np.where(done_t, bootstrap_t, v_tp1) - v_t
    carried_t = gamma * lambda_ * (1 - done_t) * discount_t
    advantages = np.empty_like(delta_t)
    following = 0.0
    for t in reversed(range(len(delta_t))):
        following = advantages[t] = delta_t[t] + carried_t[t] * following
    return advantages
