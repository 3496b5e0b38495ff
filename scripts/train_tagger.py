"""Trains the anonymiser's tagger: `python scripts/train_tagger.py DATA_FOLDER`, after `build_lexicon.py`."""

import random
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import load_file, save_file
from tagger_data import Example, examples
from torch import nn
from torch.nn import functional as F  # noqa: N812

from dialoguebert.data_contracts.dialogue import from_records
from dialoguebert.tasks.anonymizing.lexicon import DATA
from dialoguebert.tasks.anonymizing.scan import Scan
from dialoguebert.tasks.anonymizing.tagger import DILATIONS, TAGS
from dialoguebert.tasks.anonymizing.words import FEATURE_SIZES, GATE_WINDOW, PLACINGS, Words

WIDTH, BATCH, EPOCHS, IGNORED = 48, 256, 6, -100
VECTORS = torch.from_numpy(load_file(DATA / "vectors.safetensors")["vectors"]).float()
VECTOR_SCALE = 64


def prepared(batch: list[Example]) -> tuple[Words, np.ndarray]:
    """Turn `2n` is the prompt of turn `2n + 1`, which alone is tagged."""
    turns = [[{"text": prompt}, {"text": "".join(text for text, _ in pieces)}] for prompt, pieces in batch]
    words = Words.of(Scan(from_records({"turns": each} for each in turns)))
    pieces = [piece for prompt, own in batch for piece in [(prompt, None), *own]]
    tags = np.repeat(
        [IGNORED if tag is None else TAGS.index(tag) for _, tag in pieces], [len(text) for text, _ in pieces]
    )
    words.suspect[words.turn % 2 == 0] = False
    return words, tags[words.start]


def weighted_sums(matrix, table: torch.Tensor) -> torch.Tensor:
    indices, offsets = (torch.from_numpy(each).long() for each in (matrix.indices, matrix.indptr[:-1]))
    return F.embedding_bag(indices, table, offsets, mode="sum", per_sample_weights=torch.from_numpy(matrix.data))


class Tagger(nn.ParameterDict):
    """The twin of `tagger.logits`, with gradients and dropout."""

    def __init__(self) -> None:
        shapes = {
            "features": (sum(FEATURE_SIZES), WIDTH),
            "meaning": (VECTORS.shape[1], WIDTH),
            "placing": (PLACINGS, WIDTH),
        }
        shapes |= {
            "turn": (WIDTH, WIDTH),
            "prompt": (WIDTH, WIDTH),
            "output": (WIDTH, len(TAGS)),
            "output_bias": (len(TAGS),),
        }
        shapes |= {
            "gate": (WIDTH, GATE_WINDOW),
            "gate_placing": (PLACINGS,),
            "gate_turn": (WIDTH,),
            "gate_prompt": (WIDTH,),
        }
        for layer in range(len(DILATIONS)):
            shapes |= {f"layer{layer}": (3, WIDTH, WIDTH), f"bias{layer}": (WIDTH,)}
        super().__init__({name: nn.Parameter(0.05 * torch.randn(shape)) for name, shape in shapes.items()})

    def loss(self, words: Words, tags: np.ndarray) -> torch.Tensor:
        suspects, around = words.neighbours()
        chosen, rows, count = words.stretches(suspects)
        spellings = (
            weighted_sums(words.features, self["features"]) + VECTORS[words.vector] / VECTOR_SCALE @ self["meaning"]
        )
        turns = F.dropout(weighted_sums(words.bags(2 * BATCH), F.dropout(spellings, 0.1)), 0.1)
        context = torch.tanh(turns[1::2] @ self["turn"]) + torch.tanh(turns[::2] @ self["prompt"])
        inputs = F.embedding(torch.from_numpy(words.spelling[chosen]), spellings)
        inputs = F.dropout(inputs, 0.1) + F.embedding(torch.from_numpy(words.placing[chosen]), self["placing"])
        inputs = inputs + F.embedding(torch.from_numpy(words.turn[chosen] // 2), context)
        place = torch.from_numpy(rows)
        hidden, filled = (
            torch.zeros(count, WIDTH).index_copy(0, place, inputs),
            torch.zeros(count, 1).index_fill(0, place, 1),
        )
        for layer, step in enumerate(DILATIONS):
            window = torch.cat([hidden.roll(step, 0), hidden, hidden.roll(-step, 0)], dim=1)  # both ends are gaps
            hidden = hidden + F.relu(window @ self[f"layer{layer}"].flatten(0, 1) + self[f"bias{layer}"]) * filled
        logits = hidden.index_select(0, place) @ self["output"] + self["output_bias"]

        known = tags[suspects] != IGNORED
        suspects, own = suspects[known], words.turn[suspects[known]]
        gate = F.pad(spellings @ self["gate"], (0, 0, 0, 1)).gather(0, torch.from_numpy(around[known])).sum(dim=1)
        gate = gate + self["gate_placing"][words.placing[suspects]]
        gate = gate + (turns @ self["gate_turn"])[own] + (turns @ self["gate_prompt"])[own - 1]
        gate_loss = F.binary_cross_entropy_with_logits(gate, torch.from_numpy(tags[suspects] > 0).float())
        return F.cross_entropy(logits, torch.from_numpy(tags[chosen]), label_smoothing=0.01) + 0.3 * gate_loss


def main(data: Path) -> None:
    rng = random.Random(0)
    torch.manual_seed(0)
    torch.set_num_threads(1)
    chats = examples(data)
    rng.shuffle(chats)
    batches = [prepared(chats[first:end]) for first, end in pairwise(range(0, len(chats), BATCH))]
    tagger = Tagger()
    optimizer = torch.optim.AdamW(tagger.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 6e-3, EPOCHS * len(batches), pct_start=0.1)
    for epoch in range(EPOCHS):
        total = 0.0
        for batch in rng.sample(batches, len(batches)):
            loss = tagger.loss(*batch)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            total += loss.item()
        print(f"epoch {epoch + 1}: loss {total / len(batches):.4f} on {len(chats):,} examples", flush=True)
    weights = {name: weight.detach().numpy() for name, weight in tagger.items()}
    weights["meaning"] = weights["meaning"] / VECTOR_SCALE
    save_file({name: weight.astype(np.float16) for name, weight in weights.items()}, DATA / "tagger.safetensors")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
