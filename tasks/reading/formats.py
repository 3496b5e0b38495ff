"""The input formats. A new one is a function from an `Input` to chunks, and a line here."""

from collections.abc import Callable, Iterator

from dialoguebert.tasks.reading import conll, irc
from dialoguebert.tasks.reading.arrow_files import read_arrow, read_parquet
from dialoguebert.tasks.reading.chunks import Chunk, Input
from dialoguebert.tasks.reading.json_files import read_json
from dialoguebert.tasks.reading.spreadsheets import read_delimited, read_workbook

Format = Callable[[Input], Iterator[Chunk]]


def read_plain_text(given: Input) -> Iterator[Chunk]:
    """`.txt` and `.log` say nothing of the format, so the first lines must."""
    with given.source.open_text(given.config.encoding) as file:
        lines = [line.lstrip("\ufeff") for line in file.read(1 << 16).split("\n") if line.strip()] or [""]
    if lines[0].lstrip().startswith(("{", "[{")) or lines[0].strip() == "[":
        return read_json(given)
    if 5 * sum(bool(irc.MESSAGE.match(line)) for line in lines) >= len(lines):
        return irc.read_irc(given)
    if 2 * sum(bool(conll.TAGGED.fullmatch(line)) for line in lines) > len(lines):
        return conll.read_conll(given)
    return read_delimited(given)


FORMATS: dict[str, Format] = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".xlsx": read_workbook,
    ".json": read_json,
    ".jsonl": read_json,
    ".ndjson": read_json,
    ".parquet": read_parquet,
    ".arrow": read_arrow,
    ".conll": conll.read_conll,
    ".bio": conll.read_conll,
    ".iob": conll.read_conll,
    ".txt": read_plain_text,
    ".log": read_plain_text,
}
