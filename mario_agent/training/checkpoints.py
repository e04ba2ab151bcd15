"""Saves and restores a trainer. The replay goes into pieces that never change, so a save writes only what is new."""

import re
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path

import numpy as np

from mario_agent.formats import migrations
from mario_agent.formats.storage import FORMAT_VERSION, DamagedError, Tree, load_tree, reading, save_tree
from mario_agent.replay import Replay
from mario_agent.training.trainer import Trainer
from wrappers.threads import result_of, shared_pool

PIECE_BYTES = 64 << 20
CHECKPOINT = re.compile(r"step-\d{12}\.safetensors")
# The folder may hold a user's files too. The last two kinds are left by a kill in mid-write.
OURS = re.compile(rf"{CHECKPOINT.pattern}|replay-[a-z]+-\d{{12}}-\d{{12}}\.safetensors|\.partial-.*|\.tmp\w{{6}}")

Ring = dict[str, np.ndarray]  # arrays of one length
Pieces = list[list[int]]  # each is [start, end) in a ring


def _rings(replay: Replay) -> dict[str, Ring]:
    return {"transitions": {"steps": replay.steps.view(np.uint8)}, "moments": replay.moments}


def _measure(ring: Ring) -> tuple[int, int]:
    """Its entries, and the bytes in each."""
    return len(next(iter(ring.values()))), sum(array[0].nbytes for array in ring.values())


class Checkpoints:
    """Keeps the last two. One counts only once its own file, which is written last, is in place."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._pieces: dict[str, Pieces] = {"transitions": [], "moments": []}
        self._files: set[Path] = set()  # of the last good checkpoint
        self._handed_over = 0
        self._writing: Future[Pieces] | None = None

    def write_ahead(self, replay: Replay) -> None:
        """Write a large replay's new frames in the background, so that the next save has little left to do.

        Each piece waits for the one before, so the writer is never two pieces behind, and the ring holds four.
        """
        entries, size = _measure(replay.moments)
        unwritten = replay.moments_written - self._handed_over
        if entries * size >= 4 * PIECE_BYTES and unwritten * size >= PIECE_BYTES and replay.outlasts_a_round:
            self._finish_writing()
            _, _, first, self._handed_over = replay.stored()
            self._writing = shared_pool().submit(self._write_new, "moments", replay.moments, first, self._handed_over)

    def _finish_writing(self) -> None:
        if self._writing:
            self._pieces["moments"], self._writing = result_of(self._writing), None

    def save(self, trainer: Trainer, progress: Tree) -> None:
        self._finish_writing()
        replay, span = trainer.replay, trainer.replay.stored()
        bounds = {"transitions": (span.first_row, span.end_row), "moments": (span.first_moment, span.end_moment)}
        pieces = {name: self._write_new(name, ring, *bounds[name]) for name, ring in _rings(replay).items()}
        tree = {
            "shared": trainer.shared_state(),
            "own": trainer.own_state(),
            "replay": {"span": list(span), "pieces": pieces, "current": replay.current},
            "progress": progress,
        }
        path = self._folder / f"step-{trainer.clock.steps:012d}.safetensors"
        save_tree(path, "checkpoint", tree)
        previous = self._files
        self._adopt(path, pieces, FORMAT_VERSION)
        for stale in set(self._list(OURS)) - previous - self._files:
            with suppress(PermissionError):  # on Windows, while another program has it open; the next save tries again
                stale.unlink()

    def restore(self, make_trainer: Callable[[], Trainer], say: Callable[[str], None]) -> tuple[Trainer, Tree] | None:
        """The newest checkpoint that is whole, or failing that, the newest without its replay."""
        damage = None
        for with_replay in (True, False):
            for path in sorted(self._list(CHECKPOINT), reverse=True):
                trainer = make_trainer()
                try:
                    progress = self._restore(trainer, path, with_replay)
                except DamagedError as error:
                    trainer.close()
                    damage = damage or error
                    continue
                if damage:
                    how = "an earlier checkpoint" if with_replay else "its weights, with an empty replay"
                    say(f"{damage.path} is damaged, so the run resumes from {how}.")
                return trainer, progress
        if damage:
            raise DamagedError(damage.path, "no earlier one is whole", f"Start anew with --init {self._folder.parent}.")
        return None

    def _restore(self, trainer: Trainer, path: Path, with_replay: bool) -> Tree:
        tree = load_tree(path, "checkpoint")
        with reading(path):
            tree = migrations.checkpoint(tree, trainer.settings)
            trainer.restore_shared(tree["shared"])
            if with_replay:
                self._read_replay(trainer, tree)
                self._adopt(path, tree["replay"]["pieces"], tree["version"])
            trainer.restore_own(tree["own"], with_replay)
            return tree["progress"]

    def _read_replay(self, trainer: Trainer, tree: Tree) -> None:
        replay, saved, notes = trainer.replay, tree["replay"], []
        for name, ring in _rings(replay).items():
            entries, _ = _measure(ring)
            for start, end in saved["pieces"][name]:
                piece = load_tree(self._piece(name, start, end, tree["version"]), "replay")
                piece = migrations.replay_piece(piece, name, replay.steps.dtype, trainer.settings)
                for key, array in piece.pop("arrays").items():
                    ring[key][np.arange(start, end)[-entries:] % entries] = array[-entries:]
                notes.append(piece)
        replay.first_row, replay.rows_written, _, replay.moments_written = map(int, saved["span"])
        replay.current[:] = saved["current"]
        migrations.finish_replay(replay, tree, notes)

    def _write_new(self, name: str, ring: Ring, first: int, end: int) -> Pieces:
        entries, size = _measure(ring)
        pieces = [piece for piece in self._pieces[name] if piece[1] > first]
        # The newest saved entry goes again, because a resume that restarts the games marks it as done.
        start = max(first, pieces[-1][1] - 1) if pieces else first
        while start < end:
            slot = start % entries
            count = min(end - start, entries - slot, max(2 * PIECE_BYTES // size, 1))
            arrays = {key: array[slot : slot + count] for key, array in ring.items()}
            save_tree(self._piece(name, start, start + count, FORMAT_VERSION), "replay", {"arrays": arrays})
            pieces.append([start, start + count])
            start += count
        return pieces

    def _adopt(self, path: Path, pieces: dict[str, Pieces], version: int) -> None:
        self._files = {self._piece(name, start, end, version) for name in self._pieces for start, end in pieces[name]}
        self._files.add(path)
        if version == FORMAT_VERSION:  # or else the next save writes them all anew
            self._pieces = {name: pieces[name] for name in self._pieces}

    def _piece(self, name: str, start: int, end: int, version: int) -> Path:
        return self._folder / f"replay-{migrations.ring_name(name, version)}-{start:012d}-{end:012d}.safetensors"

    def _list(self, pattern: re.Pattern[str]) -> list[Path]:
        return [path for path in self._folder.glob("*") if pattern.fullmatch(path.name) and path.is_file()]
