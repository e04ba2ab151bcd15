"""Where a setting comes from when the user does not give it: a preset, or the weights that a run starts from."""

from contextlib import closing
from itertools import permutations
from typing import Any

from mario_agent import hardware
from mario_agent.algorithms.schedules import Clock, fading, gamma
from mario_agent.algorithms.settings import Learning, PPOSettings
from mario_agent.config import FOLLOW_GAMMA, AgentSettings, Machine, Rewards, Settings, TrainingEpisodes
from mario_agent.devices import choose_device
from mario_agent.options import is_none
from mario_agent.parts import Parts
from mario_agent.presets import flatten, read_preset
from wrappers.game.stages import parse_stages
from wrappers.tasks import make_task, shows_pictures

MANY_STAGES = 8
FINE_TUNING = 0.1  # of the usual learning rate
# What the weights were trained to do, and the settings whose scale goes with it.
OBJECTIVE = {
    *Rewards.model_fields,
    *("gamma", "gamma_final", "patience", "noise", "sticky", "misreading", "late_state", "reshuffle", "optimizer"),
    *("dueling", "action_gap", "temperature", "entropy"),
}
# Whoever gives one of these for many stages has another pixel network in mind than a student, or a reward.
NOT_FOR_A_STUDENT = {"algo", "view", "convolutions", "encoder", *Rewards.model_fields, *PPOSettings.own_fields()}
TERMS = {
    "distance": {"distance_reward", "waiting_cost", "near_miss_cost", "end_reward"},
    "survival": {"near_miss_risk"},
}
FOR_DISTANCE = {"reward", "loss", *TERMS["distance"]}  # whoever gives a DQN one of these has that objective in mind
SCHEDULE = {"learning_rate", "horizon", "early_anneal", "anneal_to"}
# A user who names one of these means it to hold for the whole run.
LATER = {"gamma": "gamma_final", "batch_size": "late_batch_size", "learn_every": "late_learn_every"}


def resolve(
    given: dict[str, Any], preset: str | None = None, inherited: dict[str, Any] | None = None,
    parts: Parts | None = None,
) -> Settings:  # fmt: skip
    """`given` beats the preset, which beats what is `inherited`. Beneath them lie the defaults for the task."""
    chosen = [inherited or {}, read_preset(preset) if preset else {}]
    wanted = chosen[0] | chosen[1] | given
    many = len(parse_stages(wanted.get("stage", Settings().stage))) >= MANY_STAGES
    parts = parts or Parts()
    layers = [*_defaults_for(wanted, parts, many and not preset), *chosen]
    algo = next((layer["algo"] for layer in [given, *reversed(layers)] if "algo" in layer), Settings().algo)
    machine = Machine.take(dict(given))
    tables = {parts.algorithm(algo).presets, *["many_stages"] * many}
    if wanted.get("view", "tiles") != "tiles" or not is_none(wanted.get("encoder")):
        tables.add("ordinary_network")  # one with no eyes

    def applies(table: str) -> bool:
        return table in tables or (table == "cuda" and choose_device(machine.device).type == "cuda")

    values: dict[str, Any] = {}
    for layer in layers:
        values |= flatten(layer, applies, machine.cores or hardware.available_cores())
    values |= {later: None for name, later in LATER.items() if name in given}
    if "replay_size" in given:
        values["replay_share"] = 1.0
    starts = TrainingEpisodes.take(values | given)
    for named, other in permutations(("route_starts", "retry_starts")):
        if named in wanted and other not in wanted:  # the default makes room
            values[other] = min(getattr(starts, other), 1 - getattr(starts, named))
    return Settings.read(values | given)


def _defaults_for(wanted: dict[str, Any], parts: Parts, many_stages: bool) -> list[dict[str, Any]]:
    if is_none(wanted.get("env")):
        names = ["one-stage"]
        if not many_stages and _is_for_survival(wanted):
            names += ["survival"]
        if "algo" in wanted and parts.algorithm(wanted["algo"]).needs_teacher:
            names += ["student"]
        elif wanted.get("view") == "state" or wanted.get("freeze_eyes"):  # the layers that learn are the same
            names += ["state", "teacher"] if many_stages else ["state"]
        elif many_stages:
            suits_a_student = all(is_none(wanted.get(name)) for name in NOT_FOR_A_STUDENT)
            names += ["student" if suits_a_student else "all-stages"]
        return [read_preset(name) for name in names]
    with closing(make_task(wanted["env"])) as task:
        flattened = "convolutions" in wanted and not wanted["convolutions"]
        preset = read_preset("pictures" if shows_pictures(task) and not flattened else "gymnasium")
        # Gymnasium's threshold is for the mean return. A user who names a clear rate wants that instead.
        return [preset, {} if "target_clear_rate" in wanted else {"target_reward": task.reward_threshold}]


def _is_for_survival(wanted: dict[str, Any]) -> bool:
    if "objective" in wanted:
        return bool(wanted["objective"] == "survival")
    # A user's own algorithm may take the network's scores for plain Q-values.
    return wanted.get("algo", "ddqn") in ("dqn", "ddqn") and not _asks_for_distance(wanted)


def _asks_for_distance(given: dict[str, Any]) -> bool:
    return any(not is_none(given.get(name)) for name in FOR_DISTANCE)


def resolve_from_weights(
    given: dict[str, Any], preset: str | None, origin: AgentSettings, parts: Parts, steps: int = 0
) -> Settings:
    """A run from --init keeps the network, the view, the stages and the objective, and learns gently.

    `origin` holds the settings of the weights, which were trained for `steps`.
    """
    recorded = origin.model_dump(exclude={"cartridge"})
    recorded.setdefault("objective", "distance")  # format 1 knew no other
    if recorded["algo"] == "distill":  # unless it is given a teacher again, a student goes on from reward
        recorded["algo"] = "ppo"
    same_schedule = "schedule_start" in given
    if recorded.get("gamma_final") and not same_schedule:
        learning, clock = Learning.take(dict(recorded)), Clock(steps)  # both go on from where they had got to
        recorded["gamma"] = round(gamma(learning, clock), 12)
        recorded["near_miss_risk"] = round(recorded.get("near_miss_risk", 0) * fading(learning, clock), 12)
    kept = {*AgentSettings.model_fields, *OBJECTIVE, *(SCHEDULE if same_schedule else ())}
    if not origin.reads_ram:  # these were for its teacher
        kept -= {"misreading", "late_state"}
    if recorded["objective"] == "survival" and recorded["algo"] != "ppo" and _asks_for_distance(given):
        kept -= {*Rewards.model_fields, "gamma", "gamma_final", "temperature"}
    if "gamma" in given or "end_reward" in given:
        kept -= set(FOLLOW_GAMMA)
    settings = resolve(given, preset, {name: recorded[name] for name in kept & recorded.keys()}, parts)
    if "learning_rate" in given or same_schedule:
        return settings
    # On what it already knows, a network needs only polish, and the usual rate would undo it.
    known = settings.env == origin.env and set(parse_stages(settings.stage)) <= set(parse_stages(origin.stage))
    rate = settings.learning_rate * (FINE_TUNING if known else 1)
    return settings.model_copy(update={"learning_rate": round(min(rate, recorded.get("learning_rate", rate)), 12)})
