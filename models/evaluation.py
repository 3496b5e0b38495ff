"""Scores a model, and says where and how it errs."""

from collections import Counter
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from dialoguebert.data_contracts.dialogue import flatten, from_records, to_records
from dialoguebert.data_contracts.evaluation import Confusion, Evaluation, LabelScores, Mistake
from dialoguebert.models.calibration import calibration_error
from dialoguebert.models.kinds.kind import Kind
from dialoguebert.models.metrics import NOTHING, Choices, Decisions, percentage, ratio

MISTAKES = 20
QUOTED_CHARACTERS = 300

Redact = Callable[[pa.Table], pa.Table]
"""Changes the dialogues that are about to be quoted."""


def evaluate_predictions(
    kind: Kind, gold: pa.Table, predicted: pa.Table, folder: Path, redact: Redact | None = None
) -> Evaluation | None:
    """None if nothing is labelled. `folder` is the model's, which holds its baselines."""
    if not (comparison := kind.compare(gold, predicted)):
        return None
    simple = {name: kind.compare(gold, guesses) for name, guesses in kind.baselines(gold, folder).items()}
    details: dict[str, Any] = {}
    if isinstance(comparison, Decisions):
        made = comparison.confidence > 0
        gap = calibration_error(comparison.confidence[made], comparison.right[made]) if made.any() else None
        labels = label_scores(comparison)
        details = {
            "calibration_error": None if gap is None else percentage(gap),
            "labels": labels,
            "confusions": confusions(comparison),
            "mistakes": mistakes(comparison, gold, redact),
            "unseen_labels": unseen(labels, kind.settings["labels"]),
        }
    elif choices := kind.choices(gold, predicted):
        details = {"mistakes": wrong_choices(choices, gold, redact)}
    baselines = {name: each.scores() for name, each in simple.items() if each}
    return Evaluation(scores=comparison.scores(), intervals=comparison.intervals(), baselines=baselines, **details)


def label_scores(decisions: Decisions) -> list[LabelScores]:
    hits, true, predicted = decisions.counts(np.ones(decisions.dialogue_count))
    shares = {"precision": ratio(hits, predicted), "recall": ratio(hits, true), "f1": ratio(2 * hits, true + predicted)}
    return [
        LabelScores(label=label, support=true[n], **{name: percentage(share[n]) for name, share in shares.items()})
        for n, label in enumerate(decisions.labels)
        if true[n] + predicted[n]
    ]


def unseen(labels: list[LabelScores], known: Collection[str]) -> dict[str, int]:
    """Those that the model can never give."""
    return {each.label: each.support for each in labels if each.label not in known and each.support and not each.f1}


def confusions(decisions: Decisions) -> list[Confusion]:
    names, wrong = [*decisions.labels, None], ~decisions.right
    pairs = Counter(zip(decisions.gold[wrong], decisions.predicted[wrong], strict=True))
    return [Confusion(gold=names[gold], predicted=names[ours], count=n) for (gold, ours), n in pairs.most_common()]


def mistakes(decisions: Decisions, gold: pa.Table, redact: Redact | None) -> list[Mistake]:
    wrong = np.flatnonzero(~decisions.right & (decisions.predicted != NOTHING))
    rows = wrong[np.argsort(-decisions.confidence[wrong], kind="stable")[:MISTAKES]]
    if not len(rows):
        return []
    names = [*decisions.labels, None]
    places = (decisions.turn[rows] - flatten(gold["turns"])[1][decisions.dialogue[rows]]).tolist()
    records = to_records(gold.take(decisions.dialogue[rows]))
    for record, row, place in zip(records, rows, places, strict=True):
        # A span goes along as an entity, so that it follows its text through the redaction.
        spans = [] if decisions.spans is None else [decisions.spans[row].tolist()]
        record["turns"][place]["entities"] = [{"start": start, "end": end, "label": ""} for start, end in spans]
    found, records = [], to_records(redact(from_records(records))) if redact else records
    for record, row, place in zip(records, rows, places, strict=True):
        text, spans = record["turns"][place]["text"], record["turns"][place]["entities"]
        start = max(0, spans[0]["start"] - QUOTED_CHARACTERS // 2) if spans else 0
        found.append(
            Mistake(
                id=record["id"],
                turn=place,
                text=text[start : start + QUOTED_CHARACTERS],
                span=text[spans[0]["start"] : spans[0]["end"]][:QUOTED_CHARACTERS] if spans else None,
                gold=names[decisions.gold[row]],
                predicted=decisions.labels[decisions.predicted[row]],
                confidence=decisions.confidence[row],
            )
        )
    return found


def wrong_choices(choices: Choices, gold: pa.Table, redact: Redact | None) -> list[Mistake]:
    wrong = np.flatnonzero((choices.gold != choices.predicted) & (choices.predicted != NOTHING))
    rows = wrong[np.argsort(-choices.confidence[wrong], kind="stable")[:MISTAKES]]
    dialogues, owner = np.unique(choices.dialogue[rows], return_inverse=True)
    quoted = redact(gold.take(dialogues)) if redact and len(rows) else gold.take(dialogues)

    def text(column: str, dialogue: int, index: int) -> str:
        return str(quoted[column][dialogue].values[index]["text"].as_py()[:QUOTED_CHARACTERS])

    def option(dialogue: int, index: int, turn: int) -> str:
        if index == NOTHING or (choices.among == "turns" and index == turn):
            return "(none)"
        return text(choices.among, dialogue, index)

    return [
        Mistake(
            id=quoted["id"][dialogue].as_py(),
            turn=choices.turn[row],
            text=text("turns", dialogue, choices.turn[row]),
            span=None,
            gold=option(dialogue, choices.gold[row], choices.turn[row]),
            predicted=option(dialogue, choices.predicted[row], choices.turn[row]),
            confidence=round(choices.confidence[row], 4),
        )
        for row, dialogue in zip(rows, owner, strict=True)
    ]
