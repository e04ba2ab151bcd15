"""Under torchrun, rank 0 sends the other ranks all that they need, and tells them when to stop."""

from pathlib import Path
from threading import Event
from typing import Any, NamedTuple

from mario_agent.config import Settings
from mario_agent.environments import find_cartridge
from mario_agent.networks.network import Network
from mario_agent.parts import Parts
from mario_agent.training.distributed import Ranks
from mario_agent.training.stopping import catching_signals
from mario_agent.training.trainer import Trainer
from wrappers.errors import InputError
from wrappers.practice.routes import Routes


class Orders(NamedTuple):
    settings: Settings
    routes: Routes
    recordings: Routes
    teacher: Network | None
    state: dict[str, Any]
    curriculum: dict[str, Any]


def call_other_ranks(trainer: Trainer) -> None:
    curriculum = {"starts": trainer.collector.envs.state().get("starts", {})}
    guides = trainer.routes, trainer.recordings, trainer.teacher
    trainer.ranks.broadcast(Orders(trainer.settings, *guides, trainer.shared_state(), curriculum))
    trainer.ranks.use(trainer.device)


def serve_rank_0(ranks: Ranks, parts: Parts, rom: Path | None) -> bool:
    """Train on whatever it sends, until it sends None. Returns whether the run was interrupted."""
    orders: Orders | None
    interrupted = Event()
    with catching_signals(interrupted):
        while orders := ranks.broadcast(None):
            trainer = _make_trainer(orders, ranks, parts, rom)
            try:
                _train(trainer, interrupted)
            finally:
                trainer.close()
    return interrupted.is_set()


def _make_trainer(orders: Orders, ranks: Ranks, parts: Parts, rom: Path | None) -> Trainer:
    settings = orders.settings
    if not settings.env:  # this machine may keep the cartridge elsewhere
        cartridge = find_cartridge(settings, rom)
        if cartridge.digest != settings.cartridge:
            raise InputError(f"Rank {ranks.rank} has {cartridge}, and rank 0 another. Give both one --rom.")
        settings = settings.model_copy(update={"rom": cartridge.path and str(cartridge.path)})
    parts = parts.named_by(settings)
    trainer = Trainer(settings, parts, ranks, orders.routes, orders.recordings, orders.state["clock"]["steps"])
    ranks.use(trainer.device)
    if orders.teacher:
        trainer.set_teacher(orders.teacher)
    trainer.restore_shared(orders.state)
    trainer.collector.envs.load_state(orders.curriculum)
    return trainer


def _train(trainer: Trainer, interrupted: Event) -> None:
    """The exchanges here match those of `TrainingLoop.run`."""
    finished = False
    while not finished:
        trainer.run_round()
        if trainer.ranks.total(interrupted.is_set())[0]:
            interrupted.set()
        finished = bool(trainer.ranks.total(0)[0])
