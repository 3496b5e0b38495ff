"""`anonymize`: reads each source file, and stores it without personal data. Raw text goes no further than this.

corpus/N.parquet                  the logs, with placeholders
tasks/TASK/SPLIT/N.parquet        labelled files, with invented values
…/N.arrow, …/N.rejected.jsonl     beside each: its fingerprints, and the line and reason of each rejected row
"""

import errno
import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pyarrow as pa

from dialoguebert.data_contracts.config import Config, ReadConfig
from dialoguebert.data_contracts.config_file import SPLITS
from dialoguebert.data_contracts.dialogue import checked
from dialoguebert.data_contracts.errors import without_quotations
from dialoguebert.data_contracts.manifest import Counts, digest_of
from dialoguebert.tasks.anonymizing.anonymizer import Anonymized, Anonymizer
from dialoguebert.tasks.caching.attempt import Attempt
from dialoguebert.tasks.caching.stage import Artifact, Build, Conclusion, Stage, UnsettledError
from dialoguebert.tasks.fingerprints import FINGERPRINTS, fingerprints
from dialoguebert.tasks.reading.reader import Reader, readable_sources, warn_of_losses
from dialoguebert.tasks.reading.sources import Source
from dialoguebert.tasks.source_files import content_digest
from dialoguebert.tasks.threads import map_in_order
from dialoguebert.tasks.writing import write_parquet

DIALOGUES, PRINTS, REJECTED = FILES = ("0.parquet", "0.arrow", "0.rejected.jsonl")
LIBRARIES = ("chardet", "polars", "pyarrow", "python-calamine", "python-stdnum")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Use:
    """One version of a source file, in the corpus or in a split of a task."""

    folder: str
    source: Source
    digest: str
    kind: str | None
    """The task that the file is labelled for; the corpus has none."""

    @property
    def name(self) -> str:
        return self.source.name + ("" if self.folder == "corpus" else f" ({self.folder.removeprefix('tasks/')})")

    @property
    def content(self) -> tuple[str, str, str]:
        return self.folder, self.digest, self.kind or ""


def anonymize(attempt: Attempt, config: Config) -> Stage:
    anonymizer = Anonymizer(config.anonymize)
    settings = {**config.read.keyed("read"), **anonymizer.settings()}
    part_of = partial(file_part, config.read, anonymizer, settings)
    uses = distinct(uses_today(attempt, config))
    parts = dict(zip(uses, attempt.settled_parts(map(part_of, uses)), strict=True))
    unsettled = [use for use, part in parts.items() if not part]
    parts |= earlier_versions(attempt, unsettled, part_of)
    made = {use: part for use in distinct(filter(parts.get, parts)) if (part := parts[use])}
    for use in unsettled:
        if all(use.folder != each.folder for each in made):
            message = f"{use.source.name} changed while it was read, and nothing can stand in for it. Run again later."
            raise OSError(errno.EAGAIN, message)
        log.warning("%s changed while it was read, and is left for the next run.", use.source.name)
    for name, part in {use.source.name: part for use, part in made.items()}.items():
        warn_of_losses(name, part.counts, part.folder / REJECTED)

    files = {
        f"{use.folder}/{number:05d}": {"source": use.source.name, "place": use.source.place, "digest": use.digest}
        | part.counts
        for number, (use, part) in enumerate(made.items())
    }

    def build(build: Build) -> Counts:
        replaced: Counter[str] = Counter()
        for stem, part in zip(files, made.values(), strict=True):
            for name in FILES:
                build.link(part.folder / name, build.out / f"{stem}{name.removeprefix('0')}")
        for part in {use.digest: part for use, part in made.items()}.values():  # a file may serve several times
            replaced.update(part.counts["replaced"])
        dialogues = sum(part.counts["dialogues"] for part in made.values())
        return {"dialogues": dialogues, "replaced": dict(replaced.most_common()), "files": files}

    today = Conclusion({"files": files, "postponed": sorted({use.source.name for use in unsettled})})
    inputs = {use.name: digest_of(use.content) for use in made}
    sources = {use.source.place: use.digest for use in made}
    return Stage(
        "anonymize", build, inputs, settings, LIBRARIES, in_parts=True, sources=sources, conclude=lambda _: today
    )


def uses_today(attempt: Attempt, config: Config) -> list[Use]:
    folders: dict[str, tuple[list[str], str | None]] = {"corpus": (config.corpus, None)}
    for name, task in config.tasks.items():
        folders |= {f"tasks/{name}/{split}": (getattr(task, split), task.kind) for split in SPLITS}
    return [
        Use(folder, source, content_digest(source, attempt.digest), kind)
        for folder, (locations, kind) in folders.items()
        for source in readable_sources(locations, avoid=config.workdir)
    ]


def distinct(uses: Iterable[Use]) -> list[Use]:
    """Ordered by content, so that renaming a file changes nothing. A copy of a file counts once."""
    return [use for _, use in sorted({use.content: use for use in reversed(list(uses))}.items())]


def earlier_versions(
    attempt: Attempt, unsettled: Sequence[Use], part_of: Callable[[Use], Stage]
) -> dict[Use, Artifact | None]:
    """A file that is being written counts as it did in the last run."""
    if not (latest := unsettled and attempt.store.latest("anonymize")):
        return {}
    digests = {file["place"]: file["digest"] for file in latest.counts["files"].values()}
    earlier = [replace(use, digest=digests[use.source.place]) for use in unsettled if use.source.place in digests]
    found = {use: attempt.store.find(part_of(use)) for use in earlier}
    attempt.used += filter(None, found.values())
    return found


def file_part(read: ReadConfig, anonymizer: Anonymizer, settings: Mapping[str, Any], use: Use) -> Stage:
    source = use.source

    def build(build: Build) -> Counts:
        with unchanged(source, use.digest):
            return anonymize_file(Reader(source, read, use.kind), anonymizer, build, labelled=use.kind is not None)

    inputs = {source.name: digest_of([use.digest, use.kind])}
    return Stage("parts:anonymize", build, inputs, settings, LIBRARIES, size=source.filesystem.size(source.path))


@contextmanager
def unchanged(source: Source, digest: str) -> Iterator[None]:
    """A file that is half written often looks broken, so a change outranks any fault that the reading found."""

    def check() -> None:
        with suppress(FileNotFoundError):
            if content_digest(source) == digest:
                return
        raise UnsettledError from None

    try:
        yield
    except Exception:
        check()
        raise
    check()


def anonymize_file(reader: Reader, anonymizer: Anonymizer, build: Build, *, labelled: bool) -> Counts:
    replaced: Counter[str] = Counter()

    def process(numbered: tuple[int, pa.Table]) -> tuple[Anonymized, pa.Table]:
        result = anonymizer.apply(numbered[1], invent=labelled, salt=numbered[0])
        return result, fingerprints(result.with_placeholders, numbered[1] if labelled else None)

    with pa.ipc.new_stream(str(build.out / PRINTS), FINGERPRINTS) as prints, (build.out / DIALOGUES).open("wb") as file:

        def tables() -> Iterator[pa.Table]:
            for result, own in map_in_order(process, enumerate(reader)):
                prints.write_table(own)
                replaced.update(result.counts)
                build.progress(0, 1, f"{reader.input.source.name}: {reader.turns:,} turns")
                yield checked(result.dialogues, "The anonymiser's output")

        with without_quotations(f"anonymising {reader.input.source.name}"):
            write_parquet(tables(), file)
    reader.rejected.write_ndjson(build.out / REJECTED)
    return {**reader.counts, "replaced": dict(sorted(replaced.items()))}
