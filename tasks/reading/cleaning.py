"""Tidies each message's fields, and names the `problem` of those that cannot be used."""

import polars as pl

from dialoguebert.data_contracts.config import ReadConfig
from dialoguebert.data_contracts.dialogue import ROLE_NAMES
from dialoguebert.tasks.reading.chunks import MAX_MESSAGE_CHARACTERS
from dialoguebert.tasks.reading.columns import plain
from dialoguebert.tasks.reading.times import with_seconds

UNKNOWN_ROLE = "the role is not known (map it under `read.roles`)"
INBOUND = {"true": "customer", "yes": "customer", "false": "agent", "no": "agent"}


def role_named(name: pl.Expr, config: ReadConfig, also: dict[str, str] | None = None) -> pl.Expr:
    """Whatever its case, width, spacing and punctuation."""
    names = {**(also or {}), **ROLE_NAMES, **config.roles}
    spelt = name.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"[^\pL\pN]", "")
    return spelt.replace_strict({plain(key): role for key, role in names.items()}, default=None, return_dtype=pl.String)


def cleaned(messages: pl.DataFrame, config: ReadConfig, *, whole: bool) -> pl.DataFrame:
    """The text is left exactly as it is. Every other field is trimmed, and is missing if that leaves nothing."""
    messages = messages.with_columns(pl.selectors.string().exclude("text").str.strip_chars().replace("", None))
    text = pl.col("text")
    problems = {
        "there is no text": text.is_null(),
        f"the text is longer than {MAX_MESSAGE_CHARACTERS:,} characters": text.str.len_chars() > MAX_MESSAGE_CHARACTERS,
    }
    if "date" in messages:
        messages = messages.with_columns(
            time=pl.when(pl.col("time").str.contains(r"^\d\d?:"))
            .then(pl.concat_str("date", "time", separator=" "))
            .fill_null(pl.col("time"))
        )
    if "outcome" in messages:
        messages = messages.with_columns(pl.col("outcome").str.to_lowercase())
    if "role" in messages:
        messages = messages.with_columns(given_role="role", role=role_named(pl.col("role"), config, INBOUND))
        problems[UNKNOWN_ROLE] = pl.col("given_role").is_not_null() & pl.col("role").is_null()
    if not whole:
        if "parent_id" in messages:  # pandas writes an id column that has gaps as 17.0
            messages = messages.with_columns(pl.col("message_id", "parent_id").str.replace(r"^(\d+)\.0$", "$1"))
        for key in ["id"] if "id" in messages else ["message_id"] if "parent_id" in messages else []:
            problems["the id is missing"] = pl.col(key).is_null()
            problems["a spreadsheet has rounded the id"] = pl.col(key).str.contains(r"^\d[.,]\d+E\+\d+$")
        if "time" in messages and ("id" in messages or "parent_id" in messages):
            messages = with_seconds(messages, config.time_format)
            unread = pl.col("time").is_not_null() & pl.col("day_first").is_null() & pl.col("month_first").is_null()
            if "turn" in messages:
                unread &= pl.col("turn").is_null()
            problems["the time is not understood (set `read.time_format`)"] = unread
    return messages.with_columns(
        problem=pl.coalesce(pl.when(found).then(pl.lit(why)) for why, found in problems.items())
    )


def with_speakers_as_roles(messages: pl.DataFrame, config: ReadConfig) -> pl.DataFrame:
    """A dialogue whose speakers are all called `user`, `agent` and the like has roles, not speakers."""
    if "speaker" not in messages:
        return messages
    role = pl.col("role") if "role" in messages else pl.lit(None, pl.String)
    messages = messages.with_columns(named=role_named(pl.col("speaker"), config))
    are_roles = (role.is_null() & (pl.col("named").is_not_null() | pl.col("speaker").is_null())).all().over("dialogue")
    return messages.with_columns(
        role=pl.when(are_roles).then("named").otherwise(role), speaker=pl.when(~are_roles).then("speaker")
    )
