"""Brings one stage up to date, and says what happened."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import perf_counter
from typing import Any, Literal

from dialoguebert.tasks.caching.parts import PartBuilder, build_in_threads
from dialoguebert.tasks.caching.stage import Artifact, Progress, Stage
from dialoguebert.tasks.caching.store import Store, listed

REHEARSED_BYTES = 32 << 20
"""Some seconds of work."""


@dataclass(frozen=True)
class Outcome:
    name: str
    status: Literal["ran", "cached", "stale", "failed"]
    """`stale`: it is out of date, and was not asked to run."""
    reason: str
    seconds: float = 0.0
    artifact: Artifact | None = None
    parts: dict[str, int] | None = None
    rehearsed: Artifact | None = None
    """What a stale stage would give."""

    def as_json(self) -> dict[str, Any]:
        output = str(self.artifact.folder) if self.artifact else None
        shown = {"name": self.name, "status": self.status, "reason": self.reason, "seconds": round(self.seconds, 2)}
        counts = self.artifact.counts if self.artifact else {}
        return shown | {"output": output, "counts": counts} | ({"parts": self.parts} if self.parts else {})


@dataclass
class Attempt:
    """What a stage's definition may use: content hashes, and parts that are cached one by one."""

    store: Store
    may_build: bool = True
    force: bool = False
    progress: Progress = lambda done, total, note: None
    builder: PartBuilder = build_in_threads
    rehearsal: Store | None = None
    """Where a dry run prepares small changes, since only their result tells whether a training would run."""
    part_counts: dict[str, int] = field(default_factory=lambda: {"ran": 0, "cached": 0})
    used: list[Artifact] = field(default_factory=list)

    def digest(self, path: Path) -> str:
        return self.store.digests.of(path)

    def part(self, stage: Stage) -> Artifact:
        """One that is built here, wherever the others are."""
        (made,) = self.settled_parts([stage], build_in_threads)
        assert made
        return made

    def parts(self, stages: Iterable[Stage]) -> list[Artifact]:
        return [made for made in self.settled_parts(stages) if made]

    def settled_parts(self, stages: Iterable[Stage], builder: PartBuilder | None = None) -> list[Artifact | None]:
        """Finds or builds each. None stands for one whose input is still changing."""
        stages = list(stages)
        distinct = {stage.recipe.key: stage for stage in stages}
        found = {key: self.store.find(stage) for key, stage in distinct.items()}
        made = dict.fromkeys(found) if self.force else found
        missing = [stage for key, stage in distinct.items() if not made[key]]
        self.part_counts["cached"] += len(distinct) - len(missing)
        store, builder, done = self.store, builder or self.builder, 0
        if missing and not self.may_build:
            if self.force or not self.rehearsal or sum(stage.size for stage in missing) > REHEARSED_BYTES:
                names = dict.fromkeys(name for stage in missing for name in stage.inputs)
                raise MissingPartError("it was forced" if self.force else f"new or changed: {listed(list(names))}")
            store, builder = self.rehearsal, build_in_threads

        def progress(_done: float, _total: float, note: str) -> None:
            self.progress(done, len(missing), note)

        for stage, part in zip(missing, builder(store, missing, progress, self.force), strict=True):
            made[stage.recipe.key], done = part, done + 1
            self.part_counts["ran"] += bool(part)
            self.progress(done, len(missing), "")
        self.used += filter(None, made.values())
        return [made[stage.recipe.key] for stage in stages]

    def run(self, name: str, define: Callable[[Attempt], Stage]) -> Outcome:
        started = perf_counter()
        try:
            stage = define(self)
        except MissingPartError as missing:
            return Outcome(name, "stale", str(missing))
        parts = self.part_counts if stage.in_parts else None
        artifact = None if self.force else self.store.find(stage)
        if artifact:
            change = "a part is made again" if parts and parts["ran"] else ""
        else:
            change = "it was forced" if self.force else self.store.why(stage)
        if change and not self.may_build:
            return Outcome(name, "stale", change, parts=parts, rehearsed=self.rehearse(stage))
        if not artifact:
            artifact, built = self.store.make(stage, self.progress, force=self.force)
            change = change if built else ""

        counts, effect = stage.conclude(artifact)
        if effect and not self.may_build:
            return Outcome(name, "stale", effect)
        artifact = replace(artifact, manifest=artifact.manifest.model_copy(update={"counts": artifact.counts | counts}))
        if self.may_build:
            self.store.note_latest(stage, artifact, self.used)
            self.store.digests.save()
        reason, seconds = change or effect, perf_counter() - started
        return Outcome(name, "ran" if reason else "cached", reason or "nothing changed", seconds, artifact, parts)

    def rehearse(self, stage: Stage) -> Artifact | None:
        return self.rehearsal.make(stage, self.progress)[0] if self.rehearsal and stage.in_parts else None


class MissingPartError(Exception):
    """A part is not cached, in an attempt that may not build it."""
