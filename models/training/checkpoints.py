"""Checkpoints that appear whole or not at all, and are checked before they are trusted."""

import hashlib
import json
import os
import shutil
from pathlib import Path
from typing import Any

from torch import distributed
from xxhash import xxh3_128

from dialoguebert.data_contracts.errors import require_format
from dialoguebert.models.training.engine import Engine
from dialoguebert.models.training.ranks import rank

FORMAT = 1
KEPT = 2
PARTIAL, SEAL = "partial", "checkpoint.json"


class Checkpoints:
    """All ranks must call `save` and `resume` together."""

    def __init__(self, engine: Engine, folder: Path) -> None:
        self.engine, self.folder = engine, folder

    def finished(self) -> list[Path]:
        """Oldest first."""
        return sorted(self.folder.glob("step-*"))

    def save(self, step: int, state: dict[str, Any]) -> None:
        self.engine.save_checkpoint(str(self.folder), PARTIAL, {"progress": state}, save_latest=False)
        distributed.barrier()
        if rank() == 0:
            partial = self.folder / PARTIAL
            (partial / SEAL).write_text(json.dumps({"format": FORMAT, "files": digests(partial)}))
            for path in partial.iterdir():  # on the disk before an older one goes, in case the power does
                with path.open("rb") as file:
                    os.fsync(file.fileno())
            partial.rename(self.folder / f"step-{step:09d}")
            for old in self.finished()[:-KEPT]:
                shutil.rmtree(old)
        distributed.barrier()

    def resume(self) -> dict[str, Any] | None:
        """Loads the newest sound checkpoint, and returns the state that was saved with it."""
        newest = [self.clear_up() if rank() == 0 else None]
        distributed.broadcast_object_list(newest)
        if not newest[0]:
            return None
        _, extras = self.engine.load_checkpoint(str(self.folder), newest[0])
        state: dict[str, Any] = extras["progress"]
        return state

    def clear_up(self) -> str | None:
        """Removes what is unfinished or damaged, and names the newest checkpoint that is left."""
        shutil.rmtree(self.folder / PARTIAL, ignore_errors=True)
        for checkpoint in reversed(self.finished()):
            if is_sound(checkpoint):
                return checkpoint.name
            shutil.rmtree(checkpoint)
        return None


def digests(folder: Path) -> dict[str, str]:
    found = {}
    for path in folder.glob("*.pt"):
        with path.open("rb") as file:
            found[path.name] = hashlib.file_digest(file, xxh3_128).hexdigest()
    return found


def is_sound(checkpoint: Path) -> bool:
    try:
        seal = json.loads((checkpoint / SEAL).read_bytes())
    except FileNotFoundError, ValueError:
        return False
    require_format(seal.get("format"), FORMAT, checkpoint)
    return bool(seal.get("files") == digests(checkpoint))
