"""Turns what earlier releases wrote into today's format. No other module knows an older one.

Format 1 is that of versions 0.1 to 0.4. Its routes and metrics need no change.
"""

from typing import Any

import numpy as np

from mario_agent.config import Settings
from mario_agent.formats.storage import Tree

# A run that does not name these was trained with these values, whatever the defaults are now.
_BEFORE_THEY_WERE_SETTINGS = {"distance_reward": 1.0, "waiting_cost": 0.0, "near_miss_cost": 0.0, "averaging": 0.0}
_PLACES, _MARKS, _MARK_EVERY = 48, 5, 8  # the curriculum's, as format 1 has them
_RINGS = {"transitions": "steps", "moments": "frames"}  # today's names for a replay's files, and format 1's


def settings(values: dict[str, Any], version: int) -> dict[str, Any]:
    return _BEFORE_THEY_WERE_SETTINGS | values if version == 1 else values


def weights(tree: Tree, run: dict[str, Any]) -> Tree:
    """Format 1 recorded few settings. `run` holds those of the run around the file, if it lies in one."""
    if tree["version"] > 1:
        return tree
    recorded = tree["settings"]
    same_run = all(name in run and np.array_equal(run[name], value) for name, value in recorded.items())
    shape = tree["observation_shape"]
    return tree | {
        "settings": run if same_run else recorded,
        "observation_shape": shape[1:] if recorded["env"] else shape,
        "head": "policy" if recorded["algo"] == "ppo" else "dueling" if recorded["dueling"] else "q",
        "network": _network(tree["network"], is_mario=not recorded["env"]),
        "samples": {},
    }


def _network(state: Tree, is_mario: bool) -> Tree:
    state = {f"encoder.{name}" if name.startswith("convolutions.") else name: array for name, array in state.items()}
    if not is_mario and "previous_action.weight" in state:  # it was always told action 0, so only that row is trained
        rows = state["previous_action.weight"]
        state["previous_action.weight"] = rows[:1].repeat(len(rows), axis=0)
    return state


def checkpoint(tree: Tree, run: Settings) -> Tree:
    if tree["version"] > 1:
        return tree
    view = None if run.env else run.view
    algorithm, collector = tree["shared"]["learner"], tree["own"]["collector"]
    algorithm["networks"] = {name: _network(state, bool(view)) for name, state in algorithm["networks"].items()}
    player = {"random": collector["random"], "envs": {}}
    if games := collector.get("games"):
        curriculum = games["curriculum"]
        snapshot = _snapshot(games["snapshot"], view)
        snapshot["practice"] = curriculum["arrays"]["practice"]
        snapshot["start_distance"] = curriculum["arrays"].get("began_at", snapshot["start_distance"])
        player["envs"] = {"games": snapshot, "random": games["random"], "starts": _curriculum(curriculum, view)}
        player["totals"] = games["totals"]
    own = {"collector": player, "random": tree["own"]["random"], "torch_random": None}
    return tree | {
        "shared": {"clock": tree["shared"]["clock"], "algorithm": algorithm},
        "own": own,
        "replay": {"span": tree["replay"]["window"], "current": tree["replay"]["current"]}
        | {"pieces": {new: tree["replay"]["pieces"][old] for new, old in _RINGS.items()}},
    }


def _snapshot(snapshot: Tree, view: str | None) -> Tree:
    stacks = snapshot["stack"]  # (..., 84, 84) words, each of four frames' bytes
    cameras = np.zeros((*stacks.shape[:-2], 4, 2), np.uint8)
    if view == "steady":
        cameras[:] = stacks[..., 0, :2, None].copy().view(np.uint8).swapaxes(-1, -2)
        stacks[..., 0, :] = 0
    zeros = np.zeros_like(snapshot["steps"])
    return snapshot | {"camera": cameras, "practice": zeros.astype(bool), "start_distance": zeros}


def _curriculum(saved: Tree, view: str | None) -> Tree:
    arrays, retries, steps = saved["arrays"], saved["retries"], saved["ticks"]
    state = {"clear_rate": arrays["clear_rate"], "steps": np.array(steps)}
    # Format 1 has no such count. A large one keeps the next few episodes from replacing its clear rates.
    state["episodes"] = np.full(len(arrays["clear_rate"]), 1000)
    if "risk" in arrays:
        state["risk"] = arrays["risk"]
    if not retries:
        return state
    need = arrays.get("need")
    if need is None:  # before 0.3, half as many slots were filled in turn, and all drawn alike
        need = np.arange(_PLACES) < np.minimum(arrays["failures"], _PLACES // 2)[:, None]
        retries = {name: np.concatenate([rows, rows], axis=1) for name, rows in retries.items()}
    # The first versions marked all their games at once, in turn.
    latest = steps // _MARK_EVERY
    in_turn = np.maximum(latest - (latest - np.arange(_MARKS)[:, None]) % _MARKS, 0) * _MARK_EVERY
    return state | {
        "retries": {"snapshots": _snapshot(retries, view), "need": need},
        "marks": {"snapshots": _snapshot(saved["marks"], view), "taken_at": saved.get("marked_at", in_turn)},
    }


def ring_name(ring: str, version: int) -> str:
    """As it stands in the names of a replay's files."""
    return _RINGS[ring] if version == 1 else ring


def replay_piece(tree: Tree, ring: str, step_type: np.dtype, run: Settings) -> Tree:
    if tree["version"] > 1:
        return tree
    entries, view = tree["entries"], None if run.env else run.view
    if ring == "transitions":
        old = entries.view(_step_type(step_type["observation"].shape))
        steps = np.zeros(old.shape, step_type)
        for name in set(step_type.names or ()) - {"discount"}:
            steps[name] = old[name]
        steps["discount"] = ~old["terminated"]
        # The previous action has moved from the step to the moments at its two ends.
        moments = np.concatenate([old["observation"][..., -1], old["next_observation"][..., -1]]).ravel()
        actions = np.concatenate([old["previous_action"], old["action"]]).ravel()
        return {"arrays": {"steps": steps.view(np.uint8)}, "previous_actions": (moments, actions)}
    if view != "steady":
        return {"arrays": {"frames" if view else "state": entries}}
    cameras = entries[:, 0, :2].copy()
    entries[:, 0] = 0
    return {"arrays": {"frames": entries, "camera": cameras}}


def finish_replay(replay: Any, tree: Tree, pieces: list[Tree]) -> None:
    """Call once all of a checkpoint's pieces are in the replay."""
    if tree["version"] > 1:
        return
    ring = replay.moments["previous_action"]
    known = [piece["previous_actions"] for piece in pieces if "previous_actions" in piece]
    if games := tree["own"]["collector"]["envs"].get("games"):
        known.append((replay.current[:, -1], games["previous_action"]))
    for moments, actions in known:
        kept = moments >= replay.moments_written - len(ring)
        ring[moments[kept] % len(ring)] = actions[kept]


def _step_type(stack: tuple[int, ...]) -> np.dtype:
    fields: list[Any] = [("observation", np.int64, stack), ("next_observation", np.int64, stack)]
    fields += [("previous_action", np.int64), ("action", np.int64)]
    fields += [("reward", np.float32), ("log_probability", np.float32), ("value", np.float32)]
    return np.dtype([*fields, ("terminated", np.bool_), ("done", np.bool_)], align=True)
