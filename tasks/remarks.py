"""What a user should know of a stage's counts, in sentences, for the terminal and the report."""

from collections.abc import Mapping
from typing import Any

SHOWN = 10
NOTABLE_DRIFT = 10


def remarks(counts: Mapping[str, Any]) -> list[str]:
    notes = [
        f"{overlap:,} {split} dialogues are in the training data too, which flatters their scores."
        for split in ("dev", "test")
        if (overlap := counts.get(f"{split}_also_in_train"))
    ]
    if unseen := counts.get("unseen_labels"):
        listed = ", ".join(f"`{plain(label)}` ({count:,})" for label, count in list(unseen.items())[:SHOWN])
        notes.append(f"Training lacked {len(unseen):,} of the labels, so they count as missed: {listed}.")
    if counts.get("spans_left_out"):
        notes.append(f"{counts['spans_left_out']:,} training spans were left out: they overlap or are blank.")
    if seeds := counts.get("seeds"):
        each = ", ".join(f"{score:.2f}" for score in seeds["scores"])
        kept = f"Joined them by {counts['ensemble']}." if "ensemble" in counts else "Kept the best."
        notes.append(f"Dev {seeds['metric']} by seed: {each} ({seeds['mean']} ± {seeds['deviation']}). {kept}")
    if counts.get("parents_out_of_reach"):
        notes.append(
            f"{counts['parents_out_of_reach']:,} training turns were left out: their parents lie past `reach`."
        )
    if "paraphrased" in counts:
        notes.append(f"Paraphrases added {counts['paraphrased']:,} training dialogues.")
    if counts.get("default_encoder"):
        notes.append(f"No encoder was named, so this starts from {counts['default_encoder']}.")
    if "replaced" in counts:
        notes.append(f"Replaced {', '.join(f'{n:,} {kind}' for kind, n in counts['replaced'].items()) or 'nothing'}.")
    if counts.get("validation_dialogues"):
        speed = f"{counts['tokens_per_second']:,.0f} tokens a second"
        notes.append(f"Held-out accuracy: {accuracies(counts['validation'])}. It ran at {speed}.")
    if counts.get("duplicates"):
        notes.append(f"Left out {counts['duplicates']:,} duplicate dialogues, and kept {counts['dialogues']:,}.")
    if (drift := counts.get("drift")) and drift["more_tokens"] >= NOTABLE_DRIFT:
        cure = "`--from tokenizer --force` retrains it"
        notes.append(f"Newer logs take {drift['more_tokens']:.0f}% more tokens than the tokenizer's own. {cure}.")
    return notes


def accuracies(validation: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} {accuracy:.1f}%" for name, accuracy in validation["accuracy"].items())


def plain(value: object) -> str:
    """A message may hold control codes, which a terminal would obey."""
    return "".join(each if each.isprintable() else " " for each in str(value))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
