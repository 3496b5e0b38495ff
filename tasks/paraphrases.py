"""More training dialogues, made by saying turns in other words."""

from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa

from dialoguebert.data_contracts.config import Config
from dialoguebert.data_contracts.dialogue import flatten, with_turn_fields
from dialoguebert.data_contracts.errors import UserError
from dialoguebert.data_contracts.ragged import owners
from dialoguebert.tasks.anonymizing.anonymizer import Anonymizer
from dialoguebert.tasks.reading.reader import Reader, readable_sources, warn_of_losses


def read_paraphrases(path: Path, config: Config) -> pa.Table:
    """The turns of each dialogue in this file mean the same."""
    anonymizer, tables = Anonymizer(config.anonymize), []
    for source in readable_sources([str(path)]):
        reader = Reader(source, config.read)
        tables += [anonymizer.apply(table, invent=True).dialogues for table in reader]
        warn_of_losses(source.name, reader.counts)
    if not tables:
        raise UserError(f"{path} holds no paraphrases.")
    return pa.concat_tables(tables)


def paraphrased(train: pa.Table, paraphrases: pa.Table, seed: int) -> pa.Table:
    """A copy of each dialogue that has a turn with a paraphrase, with all such turns reworded."""
    (said, groups), (turns, offsets) = flatten(paraphrases["turns"]), flatten(train["turns"])
    key = pl.col("text").str.to_lowercase().str.replace_all(r"[^\pL\pN]+", "")
    known = pl.DataFrame({"text": said.field("text"), "group": owners(groups)}).with_columns(key=key)
    options = known.join(known, "group", maintain_order="left_right").filter(pl.col("key") != pl.col("key_right"))
    options = options.group_by("key").agg(options="text_right")
    found = pl.DataFrame({"text": turns.field("text")}).join(
        options, left_on=key, right_on="key", how="left", maintain_order="left"
    )["options"]
    choices = np.random.default_rng(seed).integers(found.list.len().fill_null(1).to_numpy())
    texts = found.list.get(pl.Series(choices)).fill_null(pl.Series(turns.field("text")))
    copies = with_turn_fields(train, text=texts.to_arrow(), entities=pa.nulls(len(turns)))  # spans fit the old words
    return copies.take(np.unique(owners(offsets)[found.is_not_null().to_numpy()]))
