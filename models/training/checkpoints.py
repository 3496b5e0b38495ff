"""Checkpoints that appear whole or not at all."""

import shutil
from pathlib import Path
from typing import Any

from torch import distributed

from dialoguebert.models.training.engine import Engine
from dialoguebert.models.training.ranks import rank

KEPT = 2


class Checkpoints:
    def __init__(self, engine: Engine, folder: Path) -> None:
        self.engine, self.folder = engine, folder

    def finished(self) -> list[Path]:
        """Oldest first."""
        return sorted(self.folder.glob("step-*"))

    def save(self, step: int, state: dict[str, Any]) -> None:
        self.engine.save_checkpoint(str(self.folder), "partial", {"progress": state}, save_latest=False)
        distributed.barrier()
        if rank() == 0:
            (self.folder / "partial").rename(self.folder / f"step-{step:09d}")
            for old in self.finished()[:-KEPT]:
                shutil.rmtree(old)
        distributed.barrier()

    def resume(self) -> dict[str, Any] | None:
        """Loads the newest checkpoint, and returns the state that was saved with it."""
        if not (finished := self.finished()):
            return None
        _, extras = self.engine.load_checkpoint(str(self.folder), finished[-1].name)
        state: dict[str, Any] = extras["progress"]
        return state
