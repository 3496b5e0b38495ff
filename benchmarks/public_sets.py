"""Public sets, from the files as they are published, in the dialogue format.

`python benchmarks/public_sets.py DATA SET…` writes the `train` and `dev` split of each into this folder.
"""

import csv
import gzip
import json
import random
import re
import sys
from collections.abc import Callable, Iterator
from itertools import groupby, pairwise, starmap
from pathlib import Path
from typing import Any

from dialoguebert.data_contracts.config import ReadConfig
from dialoguebert.data_contracts.dialogue import Record, to_records
from dialoguebert.tasks.reading.reader import Reader, readable_sources


def unzipped(path: Path) -> Any:
    return json.loads(gzip.decompress(path.read_bytes()))


def table(path: Path) -> list[dict[str, str]]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t" if ".tsv" in path.suffixes else ","))


def said(text: str, **labels: Any) -> Record:
    return {"role": "customer", "text": text, **labels}


def banking77(data: Path, split: str) -> Iterator[list[Record]]:
    """It has no dev split, so `dev` is its test split, which may be scored but never chosen by."""
    for row in table(data / "banking77" / f"{'train' if split == 'train' else 'test'}.csv"):
        yield [said(row["text"], intent=row["category"])]


def clinc150(data: Path, split: str) -> Iterator[list[Record]]:
    """The split `oos_val` has the out-of-scope questions of dev."""
    for text, intent in unzipped(data / "clinc150/data_full.json.gz")[split.replace("dev", "val")]:
        yield [said(text, intent=intent)]


def sgd(data: Path, split: str, labels: Callable[[Record, Record], Record] = lambda *_: {}) -> list[list[Record]]:
    """`labels` gives those of a customer's turn, from the turn before it and from itself."""

    def turn(before: Record, given: Record) -> Record:
        if given["speaker"] != "USER":
            return {"role": "agent", "text": given["utterance"]}
        return said(given["utterance"], **labels(before, given))

    dialogues = (each["turns"] for path in sorted(data.glob(f"sgd/{split}/dialogues_*.gz")) for each in unzipped(path))
    return [[*starmap(turn, pairwise([{"frames": []}, *turns]))] for turns in dialogues]


def sgd_intent(data: Path, split: str) -> Iterator[list[Record]]:
    """1,000 and 400 dialogues, with the active intent. Dev keeps to the intents that training has."""

    def intent(_: Record, given: Record) -> Record:
        frame, *others = given["frames"]
        return {} if others else {"intent": frame["state"]["active_intent"]}

    dialogues = sgd(data, split, intent)
    if split != "train":
        taught = {each.get("intent") for turns in sgd_intent(data, "train") for each in turns}
        dialogues = [turns for turns in dialogues if {each.get("intent") for each in turns} <= taught]
    yield from random.Random(0).sample(dialogues, 1000 if split == "train" else 400)


def sgd_outcome(data: Path, split: str) -> list[list[Record]]:
    """500 dialogues, labelled from the customer's acts. "No" to "Anything else?" rejects nothing."""

    def outcome(*turns: Record) -> Record:
        before, acts = ({each["act"] for frame in turn["frames"] for each in frame["actions"]} for turn in turns)
        rejects = acts & {"NEGATE_INTENT", "REQUEST_ALTS"} or ("NEGATE" in acts and "REQ_MORE" not in before)
        return {
            "outcome": "reject" if rejects else "accept" if acts & {"AFFIRM", "AFFIRM_INTENT", "SELECT"} else "none"
        }

    return random.Random(0).sample(sgd(data, split, outcome), 500)


def question(turns: list[Record], reply: Record, pool: list[str], size: int, rng: random.Random) -> Record:
    """The reply is left out of one question in five."""
    options = [each for each in rng.sample(pool, size + 1) if each != reply["text"]][:size]
    answer = None if rng.random() < 0.2 else rng.randrange(size)
    candidates = [reply if place == answer else reply | {"text": text} for place, text in enumerate(options)]
    return {"turns": turns, "candidates": candidates, "answer": answer}


def sgd_response(data: Path, split: str) -> Iterator[list[Record] | Record]:
    """Plain dialogues to train on, and 1,000 questions about an agent's next turn."""
    dialogues, rng = sgd(data, split), random.Random(0)
    if split == "train":
        yield from dialogues
        return
    pool = sorted({turn["text"] for turns in dialogues for turn in turns[1::2]})
    for turns in random.Random(0).sample(dialogues, 1000):
        place = rng.randrange(1, len(turns), 2)
        yield question(turns[:place], turns[place], pool, 100, rng)


def irc_threads(data: Path, split: str) -> Iterator[list[Record]]:
    """The split `channel-two` is from another channel than #ubuntu."""
    for source in readable_sources([str(data / "irc-disentanglement" / split / "*.ascii.txt")]):
        yield from (record["turns"] for table in Reader(source, ReadConfig()) for record in to_records(table))


def irc_response(data: Path, split: str) -> Iterator[Record]:
    """50 lines of the channel and who speaks next. The candidates have lost their opening address."""
    replies = [
        (
            turns[max(0, place - 50) : place],
            {"speaker": turn["speaker"], "text": re.sub(r"^\S+[:,]\s+", "", turn["text"])},
        )
        for turns in irc_threads(data, split)
        for place, turn in enumerate(turns)
        if turn.get("speaker") and turn["text"] and any(0 < place - each <= 50 for each in turn.get("reply_to", ()))
    ]
    pool, rng = sorted({reply["text"] for _, reply in replies}), random.Random(0)
    rng.shuffle(replies)
    count, size = (20_000, 10) if split == "train" else (1000, 100)
    for turns, reply in replies[:count]:
        yield question([turn | {"reply_to": None} for turn in turns], reply, pool, size, rng)


def multidogo(data: Path, split: str) -> Iterator[list[Record]]:
    """A turn with several intents gets none."""
    for path in sorted(data.glob(f"multidogo/*/{split}.tsv.gz")):
        for _, rows in groupby(table(path), lambda row: row["conversationId"]):
            turns = [
                said(row["utterance"], entities=slot_spans(row))
                | ({} if "<div>" in row["intent"] else {"intent": row["intent"]})
                for row in rows
                if row["utterance"].strip()
            ]
            yield from [turns] if turns else []


def slot_spans(row: dict[str, str]) -> list[Record]:
    """Each word has a slot label, and a run of one label is a span."""
    spans, start = [], 0
    words = zip(row["utterance"].split(" "), row["slot-labels"].split(" "), strict=False)
    for label, run in groupby(words, lambda pair: pair[1]):
        text = " ".join(word for word, _ in run)
        if label not in ("O", "") and (value := text.strip()):
            first = start + text.index(value)
            spans.append({"start": first, "end": first + len(value), "label": label})
        start += len(text) + 1
    return spans


def restaurants8k(data: Path, split: str) -> Iterator[list[Record]]:
    """Every tenth training example is dev. The slots just asked for become the agent's question."""
    for number, example in enumerate(unzipped(data / "restaurants8k/train_0.json.gz")):
        if (number % 10 == 0) == (split == "dev"):
            asked = " and ".join(example.get("context", {}).get("requestedSlots", []))
            question = f"May I have the {asked.replace('_', ' ').replace('people', 'number of people')}?"
            yield [*[{"role": "agent", "text": question}] * bool(asked), restaurant_turn(example)]


def restaurant_turn(example: Record) -> Record:
    spans = [(each["valueSpan"], each["slot"]) for each in example.get("labels", [])]
    entities = [{"start": span.get("startIndex", 0), "end": span["endIndex"], "label": slot} for span, slot in spans]
    return said(example["userInput"]["text"], entities=entities)


def taskmaster4(data: Path, split: str) -> Iterator[list[Record]]:
    """It has no splits."""
    for path in sorted(data.glob("taskmaster4/data_*.gz")):
        for dialogue in unzipped(path):
            yield [{"role": each["speaker"], "text": each["text"]} for each in dialogue["utterances"]]


def scenes(rows: list[dict[str, str]]) -> Iterator[list[Record]]:
    for _, lines in groupby(rows, lambda row: row["Dialogue_ID"]):
        yield [{"speaker": line["Speaker"], "text": line["Utterance"], "emotion": line["Emotion"]} for line in lines]


def meld(data: Path, split: str) -> Iterator[list[Record]]:
    return scenes(table(data / f"meld/{split}_sent_emo.csv"))


def cped(data: Path, split: str) -> Iterator[list[Record]]:
    """From its validation file alone: every fifth dialogue is dev."""
    dialogues = enumerate(scenes(table(data / "cped/valid_split.csv")))
    return (turns for number, turns in dialogues if (number % 5 == 0) == (split == "dev"))


SETS = {
    read.__name__.replace("_", "-"): read
    for read in (
        *(banking77, clinc150, sgd_intent, multidogo, restaurants8k, meld, cped),
        *(sgd_response, irc_response, sgd_outcome, irc_threads, taskmaster4),
    )
}


def write_split(data: Path, name: str, split: str, folder: Path) -> Path:
    records = (each if isinstance(each, dict) else {"turns": each} for each in SETS[name](data, split))
    lines = (json.dumps({"id": f"{split}-{n}", **record}) for n, record in enumerate(records))
    path = folder / f"{name}.{split}.jsonl"
    path.write_text("".join(line + "\n" for line in lines), encoding="utf-8")
    return path


if __name__ == "__main__":
    for each in sys.argv[2:]:
        print(*(write_split(Path(sys.argv[1]), each, split, Path()) for split in ("train", "dev")))
