"""Scores the anonymiser: `python benchmarks/anonymize_quality.py DATA_FOLDER [--errors SET]`.

A value is *removed* when none of its words is left in its turn. *Kept* counts the unlabelled words that survive. Words
have three characters or more, in any case. The sets under `development` were read while the rules were written, and
those under `held out` were not.
"""

import argparse
import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from dialoguebert.data_contracts.config import AnonymizeConfig
from dialoguebert.data_contracts.dialogue import Record, from_records, to_records
from dialoguebert.tasks.anonymizing.anonymizer import Anonymizer
from dialoguebert.tasks.anonymizing.placeholders import PLACEHOLDER
from public_sets import restaurant_turn, slot_spans, table, unzipped

CASES = Path(__file__).parent.parent / "tests" / "cases"
PERSONAL = {
    "presidio-synth": "PERSON EMAIL_ADDRESS PHONE_NUMBER CREDIT_CARD IBAN_CODE US_SSN IP_ADDRESS "
    "STREET_ADDRESS US_DRIVER_LICENSE",
    "restaurants8k": "first_name last_name",
    "multidogo": "name address email_address phone_number phonenumber ssn password card_number account_number",
}


def anonymized(dialogues: list[Record]) -> list[Record]:
    return to_records(Anonymizer(AnonymizeConfig()).apply(from_records(dialogues), invent=False).dialogues)


def words(text: str) -> list[str]:
    return re.findall(r"\w{3,}", re.sub(PLACEHOLDER, " ", text).lower())


def presidio_synth(data: Path, held_out: bool) -> Iterator[Record]:
    """Every other template is held out."""
    sentences = json.loads(next(data.glob("presidio-synth/*.json")).read_bytes())
    templates = set(sorted({each["template_id"] for each in sentences})[held_out::2])
    for each in sentences:
        spans = [
            {"start": s["start_position"], "end": s["end_position"], "label": s["entity_type"]} for s in each["spans"]
        ]
        if each["template_id"] in templates:
            yield {"turns": [{"text": each["full_text"], "entities": spans}]}


def restaurants8k(data: Path, held_out: bool) -> Iterator[Record]:
    """Every tenth example is held out. The slot just asked for becomes the agent's question."""
    for example in unzipped(data / "restaurants8k/train_0.json.gz")[0 if held_out else 1 :: 10]:
        asked = " and ".join(example.get("context", {}).get("requestedSlots", [])).replace("_", " ")
        question = [{"role": "agent", "text": f"May I have the {asked}?"}] if asked else []
        yield {"turns": [*question, restaurant_turn(example)]}


def multidogo(data: Path, held_out: bool) -> Iterator[Record]:
    for path in sorted(data.glob(f"multidogo/*/{'dev' if held_out else 'train'}.tsv.gz")):
        for _, group in groupby(table(path)[:2500], lambda row: row["conversationId"]):
            yield {
                "turns": [{"role": "customer", "text": row["utterance"], "entities": slot_spans(row)} for row in group]
            }


def score_spans(dialogues: list[Record], personal: list[str]) -> Iterator[tuple[str, bool, str]]:
    """For each value and each unlabelled word: its label or "kept", whether it came out right, and what to show."""
    for before, after in zip(dialogues, anonymized(dialogues), strict=True):
        for turn, result in zip(before["turns"], after["turns"], strict=True):
            text, left = turn["text"], Counter(words(result["text"]))
            shown, unlabelled = f"{text!r} → {result['text']!r}", text
            for span in turn.get("entities", []):
                unlabelled = (
                    unlabelled[: span["start"]] + " " * (span["end"] - span["start"]) + unlabelled[span["end"] :]
                )
                if span["label"] in personal and (own := words(text[span["start"] : span["end"]])):
                    yield span["label"], not any(word in left for word in own), shown
            yield from (("kept", word in left, shown) for word in words(unlabelled) if "entities" in turn)


def score_cases(path: Path) -> Iterator[tuple[str, bool, str]]:
    """Cases list the exact strings that must go and that must stay."""
    cases = [json.loads(line) for line in path.read_text("utf-8").split("\n") if line]
    for case, result in zip(cases, anonymized(cases), strict=True):
        left = "\n".join(f"{turn.get('speaker', '')} {turn['text']}" for turn in result["turns"])
        folded = unicodedata.normalize("NFKC", re.sub(PLACEHOLDER, " ", left)).lower()
        yield from (
            (case["kind"], unicodedata.normalize("NFKC", value).lower() not in folded, f"{value!r} in {left[-400:]!r}")
            for value in case["gone"]
        )
        yield from (("kept", value in left, f"{value!r} in {left[-400:]!r}") for value in case["kept"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--errors", metavar="SET", help="list the errors on a development set")
    parser.add_argument("--development-only", action="store_true")
    options = parser.parse_args()
    for held_out in (False, True)[: 1 if options.development_only or options.errors else 2]:
        print("held out" if held_out else "development")
        results = {
            path.stem: score_cases(path) for path in sorted(CASES.glob("*.jsonl")) if ("held" in path.stem) == held_out
        }
        for name, read in (
            ("presidio-synth", presidio_synth),
            ("restaurants8k", restaurants8k),
            ("multidogo", multidogo),
        ):
            results[name] = score_spans(list(read(options.data, held_out)), PERSONAL[name].split())
        for name, outcomes in results.items():
            if options.errors:
                wrong = [
                    f"{label}: {shown}"
                    for label, right, shown in (outcomes if options.errors in name else ())
                    if not right
                ]
                print(*dict.fromkeys(wrong), sep="\n", end="\n" * bool(wrong))
                continue
            by_label = defaultdict(list)
            for label, right, _ in outcomes:
                by_label[label].append(right)
            kept = by_label.pop("kept")
            removed = [right for rights in by_label.values() for right in rights]
            print(f"  {name}: removed {share(removed)}, kept {share(kept)}")
            if held_out:
                print("    " + "; ".join(f"{label} {share(rights)}" for label, rights in sorted(by_label.items())))


def share(outcomes: list[bool]) -> str:
    return f"{100 * sum(outcomes) / len(outcomes):.1f}% of {len(outcomes):,}"


if __name__ == "__main__":
    main()
