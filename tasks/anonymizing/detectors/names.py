"""Names after a cue that leaves no doubt. The tagger finds those that need judgement."""

import polars as pl

from dialoguebert.tasks.anonymizing.lexicon import is_listed
from dialoguebert.tasks.anonymizing.rules import IS_COINED, LATIN, B, Rule, value_is, words

WORD = f"[{LATIN}]{{2,}}(?:['-][{LATIN}]{{2,}})?"
MY_NAME_IS = words("my (?:first |last |full |family |given |middle |sur)?name(?: is|'s)|maiden name is")
NOT_NAMES = "not|on|in|the|is|and|or|at|as|to|still|just|too|long|short|right|coffee|clean"

COULD_BE_NAME = ~value_is(NOT_NAMES) & (
    IS_COINED | is_listed(pl.col("value"), "given") | is_listed(pl.col("value"), "family")
)

RULES = [Rule("NAME", WORD, COULD_BE_NAME, before=rf"(?:{MY_NAME_IS}|{B}(?:mr|mrs|mx)\.?) ", needs="name|mr|mx")]
