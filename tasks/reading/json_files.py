"""JSON Lines, a JSON array, or JSON objects one after another. All are streamed."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from dialoguebert.data_contracts.errors import UserError
from dialoguebert.tasks.reading.chunks import MAX_RECORD_CHARACTERS, Chunk, Input
from dialoguebert.tasks.reading.lines import bounded_lines, too_large
from dialoguebert.tasks.reading.records import Unparsed, record_chunks
from dialoguebert.tasks.reading.sources import Source

# Numbers stay as typed, so an id keeps every digit.
DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)
BETWEEN_RECORDS = re.compile(r"[\s,\[\]\ufeff]*")
BLOCK = 1 << 20


def read_json(given: Input) -> Iterator[Chunk]:
    with given.source.open_text(given.config.encoding) as file:
        head = file.read(BLOCK).lstrip("\ufeff \t\n")
    spread = head.startswith("[") or re.match(r"\{\s*\n|[^\n]*[\[,:]\s*\n\s", head)
    with given.source.open_text(given.config.encoding) as file:
        values = streamed_values(file, given.source) if spread else line_values(file, given.source)
        yield from record_chunks(values, given)


def line_values(file: IO[str], source: Source) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(bounded_lines(file, source), 1):
        if not line.isspace() and line:
            try:
                yield number, DECODER.decode(line.rstrip().removesuffix(","))
            except ValueError, RecursionError:
                yield number, Unparsed("the line is not valid JSON")


def streamed_values(file: IO[str], source: Source) -> Iterator[tuple[int, Any]]:
    """Numbered from 1. A syntax error is fatal here, because nothing says where the next record starts."""
    text, place, number, lines_done, depth = "", 0, 0, 0, 0
    while True:
        gap = BETWEEN_RECORDS.match(text, place)
        assert gap
        place, depth = gap.end(), depth + gap[0].count("[") - gap[0].count("]")
        try:
            value, place = DECODER.raw_decode(text, place)
        except (ValueError, RecursionError) as error:
            broken_at = getattr(error, "pos", place)
            cut_off = len(text) - broken_at < 16 or "Unterminated" in getattr(error, "msg", "")
            more = file.read(max(BLOCK, len(text) - place)) if cut_off else ""
            if not more and place == len(text) and not depth:
                return
            if not more:
                line = lines_done + text.count("\n", 0, broken_at) + 1
                raise UserError(f"{source.name}, line {line}: the JSON is broken or cut short here.") from None
            if len(text) - place > MAX_RECORD_CHARACTERS:
                raise too_large(f"Record {number + 1} of {source.name}") from None
            text, place, lines_done = text[place:] + more, 0, lines_done + text.count("\n", 0, place)
        else:
            number += 1
            yield number, value
