"""The work folder: each output lies under the key of its recipe, and is whole or absent.

STAGE/KEY/            an output, with its manifest
STAGE/latest.json     the manifest last used, which explains the next rerun
STAGE/.KEY/           a build in progress, or what a failed one left to resume from
parts/STAGE/KEY/      the output for one source file or shard
tensorboard/STAGE/KEY/  the curves of a training
"""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from time import perf_counter

from filelock import FileLock

from dialoguebert.data_contracts.errors import UserError
from dialoguebert.data_contracts.manifest import MANIFEST, Manifest
from dialoguebert.tasks.caching.digests import Digests
from dialoguebert.tasks.caching.stage import Artifact, Build, Progress, Stage

REASONS_SHOWN = 3


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.digests = Digests(root / "digests.json")

    def folder(self, stage: Stage) -> Path:
        return self.root.joinpath(*stage.name.split(":"), stage.recipe.key)

    def find(self, stage: Stage) -> Artifact | None:
        """The stage's output, if every file of it is as it was written."""
        folder = self.folder(stage)
        manifest = read_manifest(folder / MANIFEST)
        try:
            if manifest and all(self.digests.of(folder / name) == known for name, known in manifest.files.items()):
                return Artifact(folder, manifest)
        except FileNotFoundError:
            pass
        return None

    def why(self, stage: Stage) -> str:
        """Why `find` found nothing."""
        folder = self.folder(stage)
        latest = read_manifest(folder.parent / "latest.json")
        if folder.exists():
            return "its output was damaged"
        if not latest:
            return "it has no output yet"
        if latest.recipe.key == stage.recipe.key:
            return "its output was missing"
        changes = stage.recipe.changes_since(latest.recipe) or ["its inputs were reordered"]
        more = len(changes) - REASONS_SHOWN
        return ", ".join(changes[:REASONS_SHOWN]) + (f" and {more} more" if more > 0 else "")

    def make(self, stage: Stage, progress: Progress, *, force: bool = False) -> tuple[Artifact, bool]:
        """The output, and whether this call built it. A second process waits here, and then finds the output."""
        folder = self.folder(stage)
        pending = folder.with_name(f".{folder.name}")
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{pending}.lock"):
            if not force and (found := self.find(stage)):
                return found, False
            curves = self.root / "tensorboard" / folder.relative_to(self.root)
            build = Build(pending / "out", pending / "scratch", progress, curves)
            for stale in (build.out, pending / "old"):
                shutil.rmtree(stale, ignore_errors=True)
            build.out.mkdir(parents=True)
            build.scratch.mkdir(exist_ok=True)
            started = perf_counter()
            try:
                counts = stage.build(build)
            except BaseException:
                shutil.rmtree(build.out, ignore_errors=True)  # on a full disk, this is the room to try again
                raise
            paths = sorted(path for path in build.out.rglob("*") if path.is_file())
            files = {path.relative_to(build.out).as_posix(): self.digests.of(path) for path in paths}
            seconds = round(perf_counter() - started, 2)
            manifest = Manifest(stage=stage.name, recipe=stage.recipe, files=files, counts=counts, seconds=seconds)
            manifest.write(build.out)
            flush([*paths, build.out / MANIFEST])
            if folder.exists():
                folder.rename(pending / "old")
            build.out.rename(folder)
            shutil.rmtree(pending)
        return Artifact(folder, manifest), True

    def note_latest(self, stage: Stage, artifact: Artifact) -> None:
        """With today's names of the inputs, which may have moved since the output was built."""
        latest, manifest = (
            artifact.folder.parent / "latest.json",
            artifact.manifest.model_copy(update={"recipe": stage.recipe}),
        )
        if read_manifest(latest) != manifest:
            partial = latest.with_name(f".latest.{os.getpid()}")
            partial.write_text(manifest.model_dump_json(), encoding="utf-8")
            partial.replace(latest)


def read_manifest(path: Path) -> Manifest | None:
    try:
        return Manifest.read(path)
    except UserError:
        raise
    except (FileNotFoundError, NotADirectoryError, KeyError, TypeError, ValueError):
        return None


def flush(paths: Sequence[Path]) -> None:
    for path in paths:
        with path.open("rb") as file:
            os.fsync(file.fileno())


def link(source: Path, target: Path) -> None:
    """Puts a part's file in a stage's folder, without a second copy where the file system allows."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        target.hardlink_to(source)
    except OSError:
        shutil.copyfile(source, target)
