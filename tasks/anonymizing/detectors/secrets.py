"""Passwords and keys. Codes that are only digits are found with the other numbers."""

import re

from dialoguebert.tasks.anonymizing.detectors.online import is_coined
from dialoguebert.tasks.anonymizing.lexicon import ordinary_words
from dialoguebert.tasks.anonymizing.rules import (
    CLOSES_TURN,
    HAN,
    B,
    Rule,
    followed_by,
    preceded_by,
    prompted_by,
    value_has,
    value_is,
    words,
)

CUE = rf"(?:(?:{B}|_)(?:pass ?word|passwd|pwd|pw|pass|passcode|pass ?phrase|secret|token|api[ _-]?key|key|bearer|psk){B}|密码|口令|密钥|令牌)"
PASSWORD = words("pass ?word|passwd|pwd|pw|passcode|pass ?phrase|memorable word|security (?:answer|word)|secret answer", "密码|口令")
TOKEN = rf"[^\s{HAN}。、\"'`,]*[^\s{HAN}。、\"'`,.;)?]"
STATES = (
    "wrong|right|correct|incorrect|invalid|valid|fine|ok|okay|good|bad|weak|strong|short|long|same|different|gone|lost|empty|blank|reset"
    "|set|sent|safe|secure|old|new|there|here|not|no|it|that|this|what|now|again|yes|yeah|nope|sure|done|thanks|why|sorry|hello|hi|idk"
    "|default|unknown|mandatory|optional|temporary|case|private|secret|stolen|broken|hidden|forgotten|necessary|simple|easy|work|login|[a-z]+(?:ed|ing|ble|ly)"
)
"""What people say of a password, and do not use as one."""


def is_random(token: str) -> bool:
    """Keys switch between letters and digits far more often than names of things do."""
    return len(re.findall("[a-z][0-9]|[0-9][a-z]", token)) >= max(5, len(token) // 10)


def is_no_phrase(token: str) -> bool:
    return token in ordinary_words() or is_coined(token) or token.count("-") > 1


RULES = [
    Rule("SECRET", r"-----begin [a-z ]*private key-----[a-z0-9+/=\s]*(?:-----end [a-z ]*-----)?"),
    Rule("SECRET", rf"{B}eyj[a-z0-9_-]{{8,}}(?:\.[a-z0-9_-]+){{1,2}}"),  # a JSON web token
    Rule("SECRET", r"[a-z0-9][a-z0-9_+-]{19,}=*", ~preceded_by(words("commit|sha[0-9]*|md5|checksum|hash") + ".{0,6}|[/.]"), valid=is_random),
    Rule("SECRET", rf"{B}(?:sk|pk|rk|ghp|gho|xox[a-z]|tok|key|api)[_-][a-z0-9_-]{{12,}}", value_has("[0-9]")),
    Rule(
        "SECRET",
        TOKEN,
        value_has("[0-9].*[a-z]|[a-z].*[0-9]|[0-9]{4}|.[!@#$%^&*_+].|[a-z][@#$%^&*]") & value_has(".{4}") & ~value_is(r"[0-9]+-[a-z-]+|[0-9:]+[ap]m|2fa.*|<.*"),
        CUE + r"[\"']?(?:(?: [a-z']+){0,5} (?:is|was|to|as|be|tried|typed|entered|used)|'s|[是为]|[改设换][成为]了?|设的是?)?(?: now| still| just)?[ :=\"'`>-]*",
    ),
    Rule(
        "SECRET",
        TOKEN,
        ~value_is(STATES) & value_has("[a-z].{3}") & ~followed_by(":") & (followed_by(r"[.,\"'\n]|$| (?:and|but|all|with|if|lol)") | preceded_by("[:=\"'] ?")),
        PASSWORD + r"(?: is | was |[是为]| ?[:=] ?)[\"']?",
        is_no_phrase,
    ),
    Rule(
        "SECRET",
        TOKEN,
        prompted_by(PASSWORD) & CLOSES_TURN & ~value_is(f"(?:{STATES})!*") & value_has(".{4}") & (prompted_by(words("what|which|enter|give|provide|tell|type|confirm", "什么|多少|提供")) | value_has("[0-9]")),
        r"^(?:it'?s |it is |it was |i used |i typed |i tried )?",
    ),
    Rule("SECRET", r"[a-z]+(?: [a-z]+){2,23}", before=words("pass ?phrase|(?:seed|recovery) (?:phrase|words)") + r"(?: is:? | are:? |: ?)[\"']?"),
    Rule("SECRET", "[0-9]{3}[ -]?[0-9]{3}|[0-9]{4,8}", ~preceded_by(words("error|status|promo|discount|coupon|area|zip|post|postal|product|item|sort|exit|fault") + ".{0,12}") & ~prompted_by(words("error")) & ~followed_by("[0-9]"), words("code") + r"(?:(?: [a-z']+){0,5} (?:is|was|says))?:? "),
]
