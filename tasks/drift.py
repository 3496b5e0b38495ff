"""How well a pinned tokenizer still fits: new words, or a new language, cost more tokens for the same characters."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialoguebert.data_contracts.manifest import Counts
from dialoguebert.models.tokenizer import DialogueTokenizer
from dialoguebert.tasks.caching.stage import Artifact


def character_count(texts: pa.Array) -> int:
    """Without spaces, so that texts and lists of their words agree."""
    return int(pc.sum(pc.subtract(pc.utf8_length(texts), pc.count_substring(texts, " "))).as_py() or 0)


def tokens_per_character(words: Mapping[str, int], tokenizer: DialogueTokenizer) -> float:
    texts, times = pa.array(list(words), pa.string()), np.array(list(words.values()), np.int64)
    tokens, characters = np.diff(tokenizer.encode(texts)[1]), pc.utf8_length(texts).to_numpy()
    return round(float(tokens @ times / max(1, characters @ times)), 4)


def drift(tokenizer: Artifact, by_shard: Mapping[str, Counts]) -> Counts | None:
    """In the shards that came after the tokenizer. None where there are none, or it was not trained here."""
    then, learned = tokenizer.counts.get("tokens_per_character"), set(tokenizer.counts.get("shards", ()))
    later = [counts for name, counts in by_shard.items() if name not in learned]
    tokens, characters, dialogues = (sum(each[key] for each in later) for key in ("tokens", "characters", "dialogues"))
    if not (then and characters):
        return None
    return {"dialogues": dialogues, "more_tokens": round(100 * (tokens / characters / then - 1), 1)}
