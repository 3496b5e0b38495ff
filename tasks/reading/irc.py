"""IRC logs, with the reply links of Kummerfeld et al. (2019) where a link file lies beside the log."""

import re
from collections.abc import Iterator

from dialoguebert.data_contracts.dialogue import Record
from dialoguebert.data_contracts.errors import UserError
from dialoguebert.tasks.reading.chunks import Chunk, Input
from dialoguebert.tasks.reading.lines import bounded_lines
from dialoguebert.tasks.reading.records import dialogue_chunks
from dialoguebert.tasks.reading.sources import LINKS_SUFFIX

MESSAGE = re.compile(
    r"\[?(?P<time>(?:\d{4}-\d\d-\d\d[ T])?\d\d:\d\d(?::\d\d)?)\]?\s+(?:<[ @+]?(?P<nick>[^>]+)>|\* (?P<actor>\S+))"
    r"(?P<text>.*)",
    re.DOTALL,
)


def read_irc(given: Input) -> Iterator[Chunk]:
    """One log is one dialogue. Every line is a turn, because links count lines."""
    with given.source.open_text(given.config.encoding, newline="\n") as file:
        turns = [turn_of(line.rstrip("\r\n")) for line in bounded_lines(file, given.source)]
    while turns and turns[-1] == turn_of(""):
        turns.pop()
    if links := given.source.sibling(LINKS_SUFFIX):
        with links.open_text(given.config.encoding) as file:
            for number, line in enumerate(bounded_lines(file, links), 1):
                if not line.strip():
                    continue
                pair = re.match(r"\s*(\d{1,9})\s+(\d{1,9})\b", line)
                parent, child = sorted(map(int, pair.groups())) if pair else (0, len(turns))
                if child >= len(turns):
                    raise UserError(f"{links.name}, line {number}: expected two line numbers of {given.source.name}.")
                turns[child].setdefault("reply_to", []).append(parent)
    yield from dialogue_chunks([(1, {"id": given.source.stem, "turns": turns})], given.names)


def turn_of(line: str) -> Record:
    if said := MESSAGE.match(line):
        return {"speaker": said["nick"] or said["actor"], "time": said["time"], "text": said["text"].strip()}
    return {"role": "system", "text": line}
