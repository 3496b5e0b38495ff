"""Brings one stage up to date, and says what happened."""

from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from time import perf_counter
from typing import Any, Literal

from dialoguebert.tasks.caching.stage import Artifact, Progress, Stage
from dialoguebert.tasks.caching.store import Store
from dialoguebert.tasks.threads import map_in_order


@dataclass(frozen=True)
class Outcome:
    name: str
    status: Literal["ran", "cached", "stale"]
    """`stale`: it is out of date, and was not asked to run."""
    reason: str
    seconds: float = 0.0
    artifact: Artifact | None = None
    parts: dict[str, int] | None = None

    def as_json(self) -> dict[str, Any]:
        output = str(self.artifact.folder) if self.artifact else None
        shown = {"name": self.name, "status": self.status, "reason": self.reason, "seconds": round(self.seconds, 2)}
        counts = self.artifact.manifest.counts if self.artifact else {}
        return shown | {"output": output, "counts": counts} | ({"parts": self.parts} if self.parts else {})


@dataclass
class Attempt:
    """What a stage's definition may use: content hashes, and parts that are cached one by one."""

    store: Store
    may_build: bool = True
    force: bool = False
    progress: Progress = lambda done, total, note: None
    part_counts: dict[str, int] = field(default_factory=lambda: {"ran": 0, "cached": 0})

    def digest(self, path: Path) -> str:
        return self.store.digests.of(path)

    def parts(self, stages: Iterable[Stage]) -> list[Artifact]:
        """Finds or builds each, several at a time."""
        stages = list(stages)
        distinct = {stage.recipe.key: stage for stage in stages}

        made: dict[str, Artifact] = {}
        stopping = Event()

        def progress(done: float, total: float, note: str) -> None:
            if stopping.is_set():
                raise CancelledError
            self.progress(len(made), len(distinct), note)

        def bring(stage: Stage) -> tuple[Artifact, bool]:
            if not self.force and (found := self.store.find(stage)):
                return found, False
            if not self.may_build:
                raise MissingPartError(f"{', '.join(stage.inputs)} is new or changed")
            return self.store.make(stage, progress, force=self.force)

        for key, (artifact, built) in zip(distinct, map_in_order(bring, distinct.values(), stopping), strict=True):
            made[key] = artifact
            self.part_counts["ran" if built else "cached"] += 1
            self.progress(len(made), len(distinct), "")
        return [made[stage.recipe.key] for stage in stages]

    def run(self, name: str, define: Callable[["Attempt"], Stage]) -> Outcome:
        started = perf_counter()
        self.part_counts = {"ran": 0, "cached": 0}
        try:
            stage = define(self)
        except MissingPartError as missing:
            return Outcome(name, "stale", str(missing))
        artifact, built = None if self.force else self.store.find(stage), False
        reason = "nothing changed" if artifact else "it was forced" if self.force else self.store.why(stage)
        if not artifact and not self.may_build:
            return Outcome(name, "stale", reason)
        if not artifact:
            artifact, built = self.store.make(stage, self.progress, force=self.force)
            reason = reason if built else "another run just made it"
        if self.may_build:
            self.store.note_latest(stage, artifact)
            self.store.digests.save()
        parts = self.part_counts if stage.in_parts else None
        if parts and parts["ran"] and not built:
            built, reason = True, "a part was made again, and came out the same"
        return Outcome(name, "ran" if built else "cached", reason, perf_counter() - started, artifact, parts)


class MissingPartError(Exception):
    """A part is not cached, in an attempt that may not build it."""
