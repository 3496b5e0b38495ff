"""Lines of a text file, with a bound on their length."""

from collections.abc import Iterator
from functools import partial
from typing import IO

from dialoguebert.data_contracts.errors import UserError
from dialoguebert.tasks.reading.chunks import MAX_RECORD_CHARACTERS
from dialoguebert.tasks.reading.sources import Source


def bounded_lines(file: IO[str], source: Source) -> Iterator[str]:
    for number, line in enumerate(iter(partial(file.readline, MAX_RECORD_CHARACTERS), ""), 1):
        if len(line) == MAX_RECORD_CHARACTERS:
            raise too_large(f"Line {number} of {source.name}")
        yield line.removeprefix("\ufeff")  # also where files were joined end to end


def too_large(what: str) -> UserError:
    return UserError(f"{what} is longer than {MAX_RECORD_CHARACTERS >> 20} million characters. Split it up.")
