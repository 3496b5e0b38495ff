"""What is known of single words. `scripts/build_lexicon.py` makes the table, and NOTICE has its credits."""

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


def holds_name(text: pl.Expr) -> pl.Expr:
    """Whether a lower-case text has a word that is a person's name and nothing else, as in `chat_maria88`."""
    word = pl.element().str.strip_chars_end("0123456789")
    is_name = (word.str.len_chars() > 3) & (is_listed(word, "given") | is_listed(word, "family"))
    return text.str.extract_all(r"[\pL\pN]+").list.eval(is_name & ~is_listed(word, "ordinary")).list.any()
