"""The pretrained encoder to fine-tune when a config names none and pretrains none."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq

from dialoguebert.data_contracts.config import Config
from dialoguebert.data_contracts.dialogue import flatten
from dialoguebert.data_contracts.errors import UserError
from dialoguebert.models.folders import locate_checkpoint
from dialoguebert.tasks.anonymizing.lexicon import is_listed

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
CHINESE = "google-bert/bert-base-chinese"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
SAMPLED_TURNS = 5000
FOREIGN_TURNS = 0.15
"""The share of turns in other languages that an encoder of one language may be given."""


def default_encoder(config: Config, training_files: Iterable[Path]) -> str | None:
    """None where the config has an encoder of its own: a checkpoint, or a size or vocabulary to train from scratch."""
    from_scratch = "size" in config.encoder.model_fields_set or config.tokenizer.model_fields_set
    if config.encoder.source or from_scratch or config.pretrains or not config.tasks:
        return None
    turns = [flatten(pq.read_table(path, columns=["turns"])["turns"])[0] for path in training_files]
    name = encoder_for(pl.concat([pl.Series(each.field("text")) for each in turns]))
    try:
        locate_checkpoint(name)
    except UserError as error:
        offline = "With `--set encoder.size=small`, it trains from scratch instead."
        raise UserError(f"No encoder is named, so the default for this language is used. {error} {offline}") from None
    return name


def encoder_for(texts: pl.Series) -> str:
    votes = texts.gather_every(max(1, len(texts) // SAMPLED_TURNS)).to_frame("text").select(vote()).to_series()
    suitable = (name for name in (ENGLISH, CHINESE) if (votes != name).sum() <= FOREIGN_TURNS * votes.count())
    return next(suitable, MULTILINGUAL)


def vote() -> pl.Expr:
    """The encoder for one turn, or null if it is too short to tell."""
    text, word = pl.col("text"), pl.element().str.to_lowercase()
    words = text.str.extract_all(r"[\pL--\p{Han}]{3,}")
    in_english = words.list.eval(is_listed(word, "ordinary") | is_listed(word, "proper")).list.mean() > 0.5
    return (
        pl.when((text.str.count_matches(r"\p{Han}") > 1) & ~text.str.contains(r"[\p{Hiragana}\p{Katakana}]"))
        .then(pl.lit(CHINESE))
        .when((words.list.len() >= 3) | text.str.contains(r"[\pL--\p{Latin}]{2}"))
        .then(pl.when(in_english).then(pl.lit(ENGLISH)).otherwise(pl.lit(MULTILINGUAL)))
    )
