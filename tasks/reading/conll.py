"""CoNLL: a token and its tag on each line, and an empty line after each text."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from dialoguebert.data_contracts.dialogue import Record
from dialoguebert.tasks.reading.chunks import Chunk, Input
from dialoguebert.tasks.reading.lines import bounded_lines
from dialoguebert.tasks.reading.records import Unparsed, dialogue_chunks

TAGGED = re.compile(r"([^ \t]+)[ \t](?:.*[ \t])?(?:O|([BIESLU])-(\S+))\s*")
"""Columns between the token and its tag are passed over. BIO, IOB1, BIOES and BILOU are all understood."""
COMMENT = ("# ", "-DOCSTART-")


def read_conll(given: Input) -> Iterator[Chunk]:
    with given.source.open_text(given.config.encoding) as file:
        yield from dialogue_chunks(texts(bounded_lines(file, given.source)), given.names)


def texts(lines: Iterable[str]) -> Iterator[tuple[int, Any]]:
    for blank, group in groupby(enumerate(lines, 1), lambda numbered: not numbered[1].strip()):
        rows = [(number, TAGGED.fullmatch(line), line) for number, line in ([] if blank else group)]
        rows = [row for row in rows if not row[2].startswith(COMMENT[1] if row[1] else COMMENT)]
        if broken := [number for number, match, _ in rows if not match]:
            yield broken[0], Unparsed("a line is not a token and a tag")
        elif rows:
            yield rows[0][0], {"turns": [tagged_turn([match for _, match, _ in rows if match])]}


def tagged_turn(tokens: list[re.Match[str]]) -> Record:
    entities: list[Record] = []
    start, open_label = 0, None
    for token, position, label in (match.groups() for match in tokens):
        end = start + len(token)
        if label and label == open_label and position in "IEL":
            entities[-1]["end"] = end
        elif label:
            entities.append({"start": start, "end": end, "label": label})
        start, open_label = end + 1, label if position in ("B", "I") else None
    return {"text": " ".join(match[1] for match in tokens), "entities": entities}
