"""What is known of single words. `scripts/build_lexicon.py` makes the table; docs/anonymisation.md gives its credits."""

from functools import cache
from pathlib import Path

import polars as pl

DATA = Path(__file__).with_name("data")
TRAITS = ("ordinary", "proper", "given", "family")
"""Written in lower case in a dictionary; capitalised in one; a given name; a family name."""


@cache
def lexicon() -> pl.DataFrame:
    return pl.read_parquet(DATA / "lexicon.parquet")


@cache
def words_that_are(trait: str) -> pl.Series:
    return lexicon().filter(trait)["word"]


def is_listed(word: pl.Expr, trait: str) -> pl.Expr:
    return word.is_in(words_that_are(trait).implode())
