"""`anonymize`: reads each source file, and stores it without personal data. Raw text goes no further than this.

corpus/N.parquet                  the logs, with placeholders
tasks/TASK/SPLIT/N.parquet        labelled files, with invented values
…/N.arrow, …/N.rejected.jsonl     beside each: its fingerprints, and the line and reason of each rejected row
"""

import hashlib
import traceback
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import pyarrow as pa

from dialoguebert.data_contracts.config import Config
from dialoguebert.data_contracts.config_file import SPLITS
from dialoguebert.data_contracts.dialogue import checked
from dialoguebert.data_contracts.errors import UserError
from dialoguebert.data_contracts.manifest import Counts, digest_of
from dialoguebert.tasks.anonymizing.anonymizer import Anonymized, Anonymizer
from dialoguebert.tasks.caching.attempt import Attempt
from dialoguebert.tasks.caching.stage import Build, Stage
from dialoguebert.tasks.caching.store import link
from dialoguebert.tasks.fingerprints import FINGERPRINTS, fingerprints
from dialoguebert.tasks.reading.reader import Reader, readable_sources, warn_of_losses
from dialoguebert.tasks.reading.sources import LINKS_SUFFIX, Source
from dialoguebert.tasks.threads import map_in_order
from dialoguebert.tasks.writing import write_parquet

DIALOGUES, PRINTS, REJECTED = FILES = ("0.parquet", "0.arrow", "0.rejected.jsonl")
LIBRARIES = ("chardet", "polars", "pyarrow", "python-calamine", "python-stdnum")


@dataclass(frozen=True)
class Use:
    """One source file, in the corpus or in a split of a task."""

    folder: str
    source: Source
    part: Stage

    @property
    def name(self) -> str:
        return self.source.name + ("" if self.folder == "corpus" else f" ({self.folder.removeprefix('tasks/')})")

    @property
    def content(self) -> tuple[str, ...]:
        return self.folder, *self.part.inputs.values()


def anonymize(attempt: Attempt, config: Config) -> Stage:
    anonymizer = Anonymizer(config.anonymize)
    folders: dict[str, tuple[list[str], str | None]] = {"corpus": (config.corpus, None)}
    for name, task in config.tasks.items():
        folders |= {f"tasks/{name}/{split}": (getattr(task, split), task.kind) for split in SPLITS}
    found = [
        Use(folder, source, file_part(attempt, source, config, anonymizer, kind))
        for folder, (locations, kind) in folders.items()
        for source in readable_sources(locations, avoid=config.workdir)
    ]
    # Ordered by content, so that renaming a file changes nothing. A copy of a file counts once.
    uses = [use for _, use in sorted({use.content: use for use in reversed(found)}.items())]
    made = list(zip(uses, attempt.parts(use.part for use in uses), strict=True))
    for name, part in {use.source.name: part for use, part in made}.items():
        warn_of_losses(name, part.manifest.counts, part.folder / REJECTED)

    def build(build: Build) -> Counts:
        files: dict[str, Counts] = {}
        replaced: Counter[str] = Counter()
        for number, (use, part) in enumerate(made):
            stem = f"{use.folder}/{number:05d}"
            for name in FILES:
                link(part.folder / name, build.out / f"{stem}{name.removeprefix('0')}")
            files[stem] = {"source": use.source.name, **part.manifest.counts}
            replaced.update(part.manifest.counts["replaced"])
        dialogues = sum(counts["dialogues"] for counts in files.values())
        return {"dialogues": dialogues, "replaced": dict(replaced.most_common()), "files": files}

    inputs = {use.name: digest_of(use.content) for use in uses}
    return Stage("anonymize", build, inputs, settings_of(config, anonymizer), LIBRARIES, in_parts=True)


def settings_of(config: Config, anonymizer: Anonymizer) -> dict[str, object]:
    return {**config.read.keyed("read"), **anonymizer.settings()}


def file_part(attempt: Attempt, source: Source, config: Config, anonymizer: Anonymizer, kind: str | None) -> Stage:
    """`kind` is the task that the file is labelled for; the corpus has none."""
    content = content_digest(attempt, source)

    def build(build: Build) -> Counts:
        counts = anonymize_file(Reader(source, config.read, kind), anonymizer, build, labelled=kind is not None)
        if content_digest(attempt, source) != content:
            raise OSError(f"{source.name} changed while it was being read.")
        return counts

    inputs = {source.name: digest_of([content, kind])}
    return Stage("parts:anonymize", build, inputs, settings_of(config, anonymizer), LIBRARIES)


def content_digest(attempt: Attempt, source: Source) -> str:
    """Of all that decides how a file is read. An IRC log takes its id from its name, and has links beside it."""

    def of(file: Source) -> str:
        if file.local_path:
            return attempt.digest(file.local_path)
        with file.filesystem.open(file.path, "rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()

    if source.suffix not in (".txt", ".log"):
        return digest_of([of(source), source.suffix])
    links = source.sibling(LINKS_SUFFIX)
    return digest_of([of(source), source.stem, links and of(links)])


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

        with without_quotations(reader.input.source):
            write_parquet(tables(), file)
    reader.rejected.write_ndjson(build.out / REJECTED)
    return {**reader.counts, "replaced": dict(sorted(replaced.items()))}


@contextmanager
def without_quotations(source: Source) -> Iterator[None]:
    """A library's error may quote the value that it failed on, and Prefect would store that. Only its place is kept."""
    try:
        yield
    except (UserError, OSError, MemoryError):
        raise
    except Exception as error:
        frames = "".join(traceback.format_tb(error.__traceback__))
        raise RuntimeError(f"{type(error).__name__} while anonymising {source.name}, at:\n{frames}") from None
