"""A work folder from the start of a run to its end: one run at a time, and tidy afterwards."""

import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import BaseFileLock, FileLock, Timeout

from dialoguebert.data_contracts.config import Config
from dialoguebert.data_contracts.manifest import Counts
from dialoguebert.tasks.caching.store import Store
from dialoguebert.tasks.housekeeping import bytes_freed, remove, tidy_up, unused
from dialoguebert.tasks.runner import Runner
from dialoguebert.tasks.source_files import sources_in

log = logging.getLogger(__name__)


def run_lock(workdir: Path) -> BaseFileLock:
    """The system releases it when its holder dies, however that happens."""
    return FileLock(workdir / ".lock")


@contextmanager
def opened(
    config: Config,
    runner: type[Runner] = Runner,
    selected: Collection[str] | None = None,
    force: bool = False,
    dry_run: bool = False,
) -> Iterator[Runner]:
    with ExitStack() as cleanup:
        if dry_run:
            store = Store(config.workdir)
            rehearsal = Store(Path(cleanup.enter_context(TemporaryDirectory())), soft_link)
            rehearsal.digests.stored = store.digests.stored
            yield runner(store, selected, force, dry_run, rehearsal)
            return

        lock = run_lock(config.workdir)
        try:
            cleanup.enter_context(lock.acquire(blocking=False))
        except Timeout:
            log.warning("Another run is using %s. This one starts when it ends.", config.workdir)
            cleanup.enter_context(lock.acquire(poll_interval=1))
        run = runner(Store(config.workdir), selected, force)
        if config.ray:
            from dialoguebert.tasks.ray_parts import RayBuilder  # Ray is optional

            run.builder = RayBuilder(config.ray, cleanup)
        try:
            yield run
        finally:  # also after a failure, or a stage that fails every night would fill the disk
            anonymized = run.artifacts().get("anonymize")
            tidy_up(run.store, config, sources_in(anonymized, "") if anonymized else None)
        run.store.digests.save(forget_unmet=all(outcome.artifact for outcome in run.outcomes))


def soft_link(source: Path, target: Path) -> None:
    """A rehearsal may lie on another file system, and must leave no trace on the files that it borrows."""
    target.parent.mkdir(parents=True, exist_ok=True)
    target.symlink_to(source)


def clean_up(config: Config, look_up: Callable[[], Store], dry_run: bool) -> Counts:
    """`look_up` gives a store that was asked for all that the next run needs."""
    paths: list[Path] = []
    with ExitStack() as cleanup:
        try:
            if config.workdir.is_dir():
                cleanup.enter_context(run_lock(config.workdir).acquire(blocking=False))
                paths = unused(look_up(), config, days=0, today=None)
        except Timeout:
            log.warning("A run is using %s, so nothing is removed. Try again when it has ended.", config.workdir)
        freed = bytes_freed(paths)
        remove([] if dry_run else paths)
    return {"removed": [str(path) for path in paths if path.suffix != ".lock"], "bytes": freed}
