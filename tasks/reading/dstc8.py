"""The records of DSTC8 track 2, subtasks 1 to 3."""

from dialoguebert.data_contracts.dialogue import Record

OUTCOMES = {"Accept": "accept", "Reject": "reject"}


def from_dstc8(example: Record) -> Record:
    """In our form. A record that is not shaped as published gets no turns, and so is rejected."""
    try:
        record = {"id": example.get("example-id"), "turns": [dict(turn) for turn in example["messages-so-far"]]}
        if options := example.get("options-for-next"):
            ids = [option["candidate-id"] for option in options]
            right = example.get("options-for-correct-answers")
            record |= {"candidates": options, "answer": ids.index(right[0]["candidate-id"]) if right else None}
        if "success-labels" in example:
            decided = {int(label["position"]): OUTCOMES.get(label["label"]) for label in example["success-labels"]}
            for position, turn in enumerate(record["turns"] or ()):
                turn["outcome"] = decided.get(position) or "none"
    except KeyError, TypeError, ValueError:
        return {}
    return record
