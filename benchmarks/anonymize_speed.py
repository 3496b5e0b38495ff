"""The anonymiser beside batched Presidio: `python benchmarks/anonymize_speed.py FILE...`.

Both get distinct turns only, after a warm-up, and are timed in CPU seconds. Presidio runs its defaults, with spaCy's
`en_core_web_lg`, on an even sample of the turns, and gets the better of two batch sizes.
"""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from time import process_time

# Or Presidio would go online for a list of domain endings.
os.environ["TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS"] = ""

from presidio_analyzer import AnalyzerEngine, BatchAnalyzerEngine
from presidio_anonymizer import AnonymizerEngine

from dialoguebert.data_contracts.config import AnonymizeConfig, Config
from dialoguebert.data_contracts.dialogue import from_records, to_records
from dialoguebert.tasks.anonymizing.anonymizer import Anonymizer
from dialoguebert.tasks.reading.chunks import CHUNK_ROWS
from dialoguebert.tasks.standalone import Inputs
from harness import row

PEER_TURNS = 2000


def distinct_turns(path: str) -> list[dict]:
    seen, dialogues = set(), []
    for record in (record for table in Inputs([path], Config()) for record in to_records(table)):
        turns = [turn for turn in record["turns"] if not (turn["text"] in seen or seen.add(turn["text"]))]
        dialogues += [{"id": record["id"], "turns": [turn | {"reply_to": None} for turn in turns]}] if turns else []
    return dialogues


def cpu_seconds(work: Callable[[], object]) -> float:
    started = process_time()
    work()
    return process_time() - started


def compare(path: str, analyzer: BatchAnalyzerEngine) -> None:
    dialogues = distinct_turns(path)
    texts = [turn["text"] for record in dialogues for turn in record["turns"]]
    anonymizer, table = Anonymizer(AnonymizeConfig()), from_records(dialogues)
    size = CHUNK_ROWS * len(dialogues) // len(texts)  # as the readers hand them over
    replacer, sample = AnonymizerEngine(), texts[:: max(1, len(texts) // PEER_TURNS)]

    def ours(invent: bool) -> None:
        for first in range(0, len(table), size):
            anonymizer.apply(table.slice(first, size), invent)

    def presidio(texts: list[str], batch_size: int) -> None:
        for text, found in zip(texts, analyzer.analyze_iterator(texts, "en", batch_size=batch_size), strict=True):
            replacer.anonymize(text, found)

    anonymizer.apply(table.slice(0, 20), True)
    presidio(sample[:50], 50)
    theirs = len(sample) / min(cpu_seconds(lambda size=size: presidio(sample, size)) for size in (64, 512))
    masked, invented = (len(texts) / cpu_seconds(lambda invent=invent: ours(invent)) for invent in (False, True))
    work = f"Anonymise `{Path(path).name.partition('.')[0]}`"
    row(work, "Turns per CPU-second", "Presidio", theirs, masked)
    row("The same, with invented values", "Turns per CPU-second", "Presidio", theirs, invented)


if __name__ == "__main__":
    engine = BatchAnalyzerEngine(AnalyzerEngine())
    for argument in sys.argv[1:]:
        compare(argument, engine)
