"""The promoted models of a task. They are copies, so that no rerun or damage in the cache reaches what is served.

current/TASK                    a link to one version
promoted/TASK/N/                a model, with its `promotion.json`
promoted/TASK/withdrawn/DIGEST  marks a model that was rolled back, which no run promotes again
"""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from filelock import BaseFileLock, FileLock

from dialoguebert.data_contracts.errors import UserError
from dialoguebert.data_contracts.promotion import PROMOTION, Promotion
from dialoguebert.tasks.caching.atomic import flush, point
from dialoguebert.tasks.caching.stage import Artifact
from dialoguebert.tasks.caching.store import Store

CURRENT, PROMOTED = "current", "promoted"


@dataclass(frozen=True)
class Versions:
    store: Store
    task: str

    @classmethod
    def of_all_tasks(cls, store: Store) -> list[Versions]:
        return [cls(store, home.name) for home in sorted(store.root.glob(f"{PROMOTED}/*/"))]

    @property
    def home(self) -> Path:
        return self.store.root / PROMOTED / self.task

    @property
    def link(self) -> Path:
        return self.store.root / CURRENT / self.task

    def folder(self, version: int) -> Path:
        return self.home / str(version)

    def lock(self) -> BaseFileLock:
        """Its own, so that a rollback need not wait for the night's training."""
        return FileLock(self.home / ".lock")

    def numbers(self) -> list[int]:
        return sorted(int(folder.name) for folder in self.home.glob("*/") if folder.name.isdecimal())

    def all(self) -> list[Promotion]:
        return [found for number in self.numbers() if (found := Promotion.read(self.folder(number)))]

    def current(self) -> Promotion | None:
        return Promotion.read(self.link)

    def history(self) -> Iterator[Promotion]:
        """The current model, the one that it replaced, and so on."""
        found = self.current()
        while found:
            yield found
            found = Promotion.read(self.folder(found.replaced)) if found.replaced else None

    def is_sound(self, promotion: Promotion) -> bool:
        return self.store.digests.match(self.folder(promotion.version), promotion.files)

    def mark(self, digest: str) -> Path:
        return self.home / "withdrawn" / digest

    def promote(self, model: Artifact, kind: str, digest: str) -> Promotion:
        """The caller holds the lock."""
        current, manifest = self.current(), model.manifest
        promotion = Promotion(
            version=max(self.numbers(), default=0) + 1,
            replaced=current.version if current else None,
            kind=kind,
            digest=digest,
            files=manifest.files,
            dev=manifest.counts["dev"],
            lineage=manifest.lineage,
        )
        partial = self.home / ".partial"
        shutil.rmtree(partial, ignore_errors=True)
        shutil.copytree(model.folder, partial)
        (partial / PROMOTION).write_text(promotion.model_dump_json(indent=1), encoding="utf-8")
        flush(partial / name for name in (*manifest.files, PROMOTION))
        point(self.link, partial.rename(self.folder(promotion.version)))
        return promotion

    def roll_back(self, version: int | None = None) -> Promotion:
        """To the model before the current one, or to any that is kept."""
        if not self.numbers():
            raise UserError(f"No model of task `{self.task}` was promoted in {self.store.root}.")
        with self.lock():
            current, kept = self.current(), {each.version: each for each in self.all() if self.is_sound(each)}
            target = kept.get(version or (current and current.replaced) or 0)
            if not target:
                wanted = f"version {version}" if version else "earlier version"
                raise UserError(f"Task `{self.task}` has no {wanted}. It has: {', '.join(map(str, kept))}.")
            if current:
                self.mark(current.digest).parent.mkdir(exist_ok=True)
                self.mark(current.digest).touch()
            self.mark(target.digest).unlink(missing_ok=True)
            point(self.link, self.folder(target.version))
        return target

    def surplus(self, kept: int) -> list[Path]:
        """All but the last few in service, and those that a rollback has just left."""
        if not (recent := [each.version for each in self.history()][:kept]):
            return []
        return [self.folder(number) for number in self.numbers() if number < recent[0] and number not in recent]
