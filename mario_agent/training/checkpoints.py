"""Saves and restores a trainer. The replay goes into pieces that never change, so a save writes only what is new."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np

from mario_agent.learning.replay import Replay
from mario_agent.storage import DamagedError, Tree, load_tree, reading, save_tree
from mario_agent.training.trainer import Trainer

PIECE_BYTES = 64 << 20


class Checkpoints:
    """Keeps the last two. One counts only once its own file, which is written last, is in place."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._pieces: dict[str, list[list[int]]] = {"steps": [], "frames": []}  # [start, end) in each ring
        self._files: set[Path] = set()  # of the last good checkpoint
        self._writer, self._handed_over = ThreadPoolExecutor(1), 0
        self._writing: Future[list[list[int]]] | None = None

    def write_ahead(self, replay: Replay) -> None:
        """Write a large replay's new frames in the background, so that the next save has little left to do.

        Each piece waits for the one before, so the writer is never two pieces behind, and the ring holds four.
        """
        unwritten = (replay.frames_written - self._handed_over) * replay.frames[0].nbytes
        if replay.frames.nbytes >= 4 * PIECE_BYTES and unwritten >= PIECE_BYTES:
            self._finish_writing()
            _, _, first, self._handed_over = replay.window()
            self._writing = self._writer.submit(self._write_new, "frames", replay.frames, first, self._handed_over)

    def _finish_writing(self) -> None:
        if self._writing:
            self._pieces["frames"], self._writing = self._writing.result(), None

    def save(self, trainer: Trainer, progress: Tree) -> None:
        self._finish_writing()
        replay, window = trainer.replay, trainer.replay.window()
        spans = {
            "steps": (window.first_row, window.end_row),
            "frames": (window.first_frame, window.end_frame),
        }
        pieces = {name: self._write_new(name, ring, *spans[name]) for name, ring in _rings(replay).items()}
        tree = {
            "shared": trainer.shared_state(),
            "own": trainer.own_state(),
            "replay": {"window": list(window), "pieces": pieces, "current": replay.current},
            "progress": progress,
        }
        path = self._folder / f"step-{trainer.clock.steps:012d}.safetensors"
        save_tree(path, "checkpoint", tree)
        previous = self._files
        self._adopt(path, pieces)
        for stale in set(self._folder.iterdir()) - previous - self._files:
            stale.unlink()

    def restore(self, make_trainer: Callable[[], Trainer], say: Callable[[str], None]) -> tuple[Trainer, Tree] | None:
        """The newest checkpoint that is whole, or failing that, the newest without its replay."""
        paths = sorted(self._folder.glob("step-*.safetensors"), reverse=True)
        damage = None
        for with_replay in (True, False):
            for path in paths:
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
            trainer.restore_shared(tree["shared"])
            if with_replay:
                self._read_replay(trainer.replay, tree["replay"])
                trainer.restore_own(tree["own"])
                self._adopt(path, tree["replay"]["pieces"])
            return tree["progress"]

    def _read_replay(self, replay: Replay, saved: Tree) -> None:
        for name, ring in _rings(replay).items():
            for start, end in saved["pieces"][name]:
                entries = load_tree(self._piece(name, start, end), "replay")["entries"]
                ring[np.arange(start, end)[-len(ring) :] % len(ring)] = entries[-len(ring) :]
        replay.first_row, replay.rows_written, _, replay.frames_written = map(int, saved["window"])
        replay.current[:] = saved["current"]

    def _write_new(self, name: str, ring: np.ndarray, first: int, end: int) -> list[list[int]]:
        pieces = [piece for piece in self._pieces[name] if piece[1] > first]
        # The newest saved entry goes again, because a resume that restarts the games marks it as done.
        start = max(first, pieces[-1][1] - 1) if pieces else first
        while start < end:
            slot = start % len(ring)
            count = min(end - start, len(ring) - slot, max(2 * PIECE_BYTES // ring[0].nbytes, 1))
            save_tree(self._piece(name, start, start + count), "replay", {"entries": ring[slot : slot + count]})
            pieces.append([start, start + count])
            start += count
        return pieces

    def _adopt(self, path: Path, pieces: dict[str, list[list[int]]]) -> None:
        self._pieces = {name: pieces[name] for name in self._pieces}
        self._files = {
            path,
            *(self._piece(name, *span) for name, spans in self._pieces.items() for span in spans),
        }

    def _piece(self, name: str, start: int, end: int) -> Path:
        return self._folder / f"replay-{name}-{start:012d}-{end:012d}.safetensors"


def _rings(replay: Replay) -> dict[str, np.ndarray]:
    return {"steps": replay.steps.view(np.uint8), "frames": replay.frames}
