"""Names after a cue that leaves no doubt. The tagger finds those that need judgement."""

from dialoguebert.tasks.anonymizing.lexicon import name_words, ordinary_words
from dialoguebert.tasks.anonymizing.rules import LATIN, B, Rule, value_is, words

WORD = rf"[{LATIN}]{{2,}}(?:['-][{LATIN}]{{2,}})?"
NOT_NAMES = "not|on|in|the|is|and|or|at|as|to|spelt|spelled|wrong|correct|incorrect|missing|still|also|already|now|just|actually|too|different|there|it"


def could_be_name(word: str) -> bool:
    return word not in ordinary_words() or word in name_words()


RULES = [
    Rule("NAME", WORD, ~value_is(NOT_NAMES), words(r"my (?:first |last |full |family |given |maiden |middle |sur)?name(?: is|'s)|maiden name is") + " ", could_be_name),
    Rule("NAME", WORD, ~value_is(f"{NOT_NAMES}|coffee|pepper|martens|clean"), rf"{B}(?:mr|mrs|mx)\.? ", could_be_name),
]
