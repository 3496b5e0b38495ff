"""A small convolutional network for what rules cannot settle: names, addresses, and values typed without their signs.

A linear gate first clears most suspect words. The network reads only the stretches around the rest, with a summary of
the turn and of the turn that it answers.
`scripts/train_tagger.py` trains it.
"""

from functools import cache
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray
from safetensors.numpy import load_file
from threadpoolctl import ThreadpoolController

from dialoguebert.data_contracts.ragged import Flags, Ints
from dialoguebert.tasks.anonymizing.lexicon import DATA
from dialoguebert.tasks.anonymizing.rules import SPANS
from dialoguebert.tasks.anonymizing.scan import SIGN, Scan
from dialoguebert.tasks.anonymizing.words import GATE_WINDOW, Words

TAGS = ("", "NAME", "ADDRESS", "EMAIL", "NUMBER", "SECRET")
DILATIONS = (1, 2, 1, 2)
SURE, PLAUSIBLE = 0.4, 0.15
"""A span needs one word with the first chance of being personal, and takes in neighbours with the second."""
GATE = -5.0
"""The gate's logit below which a suspect is let go: a chance of about 1 in 150."""
BLOCK = 2048
"""Rows at a time, so that they stay in the processor's cache."""

Matrix = NDArray[np.float32]

blas = cache(ThreadpoolController)


@cache
def weights() -> dict[str, Matrix]:
    stored = load_file(DATA / "tagger.safetensors") | load_file(DATA / "vectors.safetensors")
    return {name: weight.astype(np.float32) for name, weight in stored.items()}


def with_empty_row(matrix: Matrix) -> Matrix:
    return np.pad(matrix, ((0, 1), (0, 0)))


def logits(scan: Scan, words: Words) -> tuple[Ints, Matrix]:
    """The words that were read, and [words, tags]."""
    w = weights()
    spellings = words.features @ w["features"] + w["vectors"][words.vector] @ w["meaning"]
    turns = with_empty_row(words.bags(len(scan.turns)) @ spellings)
    prompts = scan.turns["prompt"].fill_null(-1).to_numpy()

    suspects, around = words.neighbours()
    own = words.turn[suspects]
    gate = with_empty_row(spellings @ w["gate"])[around, np.arange(GATE_WINDOW)].sum(axis=1)
    gate += (
        w["gate_placing"][words.placing[suspects]]
        + (turns @ w["gate_turn"])[own]
        + (turns @ w["gate_prompt"])[prompts[own]]
    )
    chosen, rows, count = words.stretches(suspects[gate > GATE])
    read, turn = np.unique(words.turn[chosen], return_inverse=True)
    context = np.tanh(turns[read] @ w["turn"]) + np.tanh(turns[prompts[read]] @ w["prompt"])

    scores = np.empty((len(chosen), len(TAGS)), np.float32)
    margin = sum(DILATIONS)
    for first, end in pairwise([*range(0, count, BLOCK), count]):
        low, own_low, own_high, high = np.searchsorted(rows, [first - margin, first, end, end + margin])
        place, word = rows[low:high] - (first - margin), chosen[low:high]
        hidden = np.zeros((end - first + 2 * margin, spellings.shape[1]), np.float32)
        hidden[place] = spellings[words.spelling[word]] + w["placing"][words.placing[word]] + context[turn[low:high]]
        filled = np.zeros((len(hidden), 1), np.float32)
        filled[place] = 1
        for layer, step in enumerate(DILATIONS):
            before, here, after = w[f"layer{layer}"]
            change = hidden @ here
            change[step:] += hidden[:-step] @ before
            change[:-step] += hidden[step:] @ after
            change += w[f"bias{layer}"]
            hidden += np.maximum(change, 0, out=change) * filled
        scores[own_low:own_high] = hidden[place[own_low - low : own_high - low]] @ w["output"] + w["output_bias"]
    return chosen, scores


def tag(scan: Scan, settled: Flags) -> pl.DataFrame:
    """Spans of words with one tag. `settled` marks the characters that are known to be harmless or already found."""
    words = Words.of(scan)
    if not words.suspect.any():
        return pl.DataFrame(schema=SPANS)
    with blas().limit(limits=1):  # on matrices this small, more threads only spin
        chosen, scores = logits(scan, words)
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    chance = (1 - odds[:, 0] / odds.sum(axis=1)) * ~settled[words.start[chosen]]
    personal = chance > PLAUSIBLE
    word, kind = chosen[personal], scores[personal, 1:].argmax(axis=1) + 1
    tagged = pl.DataFrame({"word": word, "turn": words.turn[word], "start": words.start[word], "end": words.end[word]})
    tagged = tagged.with_columns(kind=kind, sure=chance[personal] > SURE, suspect=words.suspect[word])
    run = pl.struct(pl.col("word") - pl.int_range(pl.len()), "turn", "kind").rle_id()
    return (
        tagged.with_columns(run=run)
        .filter(scan.classes[words.start[word]] != SIGN)  # signs join words, but do not start or end a span
        .filter((pl.col("sure").any() & (pl.col("suspect").any() | (pl.col("sure").sum() > 1))).over("run"))
        .group_by("run", maintain_order=True)
        .agg(pl.col("turn", "start").first(), pl.col("end").last(), pl.col("kind").first())
        .select("turn", "start", "end", pl.col("kind").replace_strict(dict(enumerate(TAGS)), return_dtype=pl.String))
        .cast(SPANS)
    )
