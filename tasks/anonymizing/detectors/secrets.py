"""Passwords and keys. Most codes that are only digits are found with the other numbers."""

import polars as pl

from dialoguebert.tasks.anonymizing.rules import (
    A_DIGIT,
    CLOSES_TURN,
    HAN,
    IS_COINED,
    LENGTH,
    B,
    Rule,
    followed_by,
    preceded_by,
    prompted_by,
    value_has,
    value_is,
    words,
)

TOKEN = rf"[^\s{HAN}。、\"'`,]*[^\s{HAN}。、\"'`,.;)?]"
PASSWORDS = "pass ?word|passwd|pwd|pw|passcode|pass ?phrase"
PASSWORD = words(f"{PASSWORDS}|memorable word|security (?:answer|word)|secret answer", "密码|口令")
ANY_SECRET = f"(?:(?:{B}|_)(?:{PASSWORDS}|pass|secret|token|api[ _-]?key|key|bearer|psk){B}|密码|口令|密钥|令牌)"
INTRODUCES = (
    "[\"']?(?:(?: [a-z']+){0,5} (?:is|was|to|as|be|tried|typed|entered|used)|'s|[是为]|[改设换][成为]了?|设的是?)?"
    "(?: now| still| just)?[ :=\"'`>-]*"
)
ANY_CUE = "pass|pw|psk|secret|token|key|bearer|memorable|security|seed|recovery|[密口令]"
ASKS = words("what|which|enter|give|provide|tell|type|confirm", "什么|多少|提供")
REMARKS = (
    "wrong|right|correct|incorrect|invalid|valid|fine|ok|okay|good|bad|weak|strong|short|long|same|different|gone|lost"
    "|empty|blank|reset|set|sent|safe|secure|old|new|there|here|not|no|it|that|this|what|now|again|yes|yeah|nope|sure"
    "|done|thanks|why|sorry|hello|hi|idk|default|unknown|mandatory|optional|temporary|case|private|secret|stolen"
    "|broken|hidden|forgotten|necessary|simple|easy|work|login|[a-z]+(?:ed|ing|ble|ly)"
)
"""What people say of a password, and do not use as one."""
OTHER_CODES = words("error|status|promo|discount|coupon|area|zip|post|postal|product|item|sort|exit|fault")

# Keys switch between letters and digits far more often than the names of things do.
IS_RANDOM = pl.col("value").str.count_matches("[a-z][0-9]|[0-9][a-z]") >= pl.max_horizontal(5, LENGTH // 10)
IS_CHECKSUM_OR_PATH = preceded_by(words("commit|sha[0-9]*|md5|checksum|hash") + ".{0,6}|[/.]")
IS_MIXED = value_has("[0-9].*[a-z]|[a-z].*[0-9]|[0-9]{4}|.[!@#$%^&*_+].|[a-z][@#$%^&*]") & ~value_is(
    "[0-9]+-[a-z-]+|[0-9:]+[ap]m|2fa.*|<.*|[a-z]+://.*"
)
IS_NO_REMARK = (LENGTH > 3) & ~value_is(f"(?:{REMARKS})!*") & (IS_COINED | ~value_is("[a-z]+-[a-z]+"))
IS_SET_APART = preceded_by("[:=\"'] ?") | followed_by("[.,\"'\n]|$| (?:and|but|all|with|if|lol)")

RULES = [
    Rule("SECRET", r"-----begin [a-z ]*private key-----[a-z0-9+/=\s]*(?:-----end [a-z ]*-----)?"),
    Rule("SECRET", rf"{B}eyj[a-z0-9_-]{{8,}}(?:\.[a-z0-9_-]+){{1,2}}"),  # a JSON web token
    Rule("SECRET", "[a-z0-9][a-z0-9_+-]{19,}=*", IS_RANDOM & ~IS_CHECKSUM_OR_PATH, needs=A_DIGIT),
    Rule(
        "SECRET",
        f"{B}(?:sk|pk|rk|ghp|gho|xox[a-z]|tok|key|api)[_-][a-z0-9_-]{{12,}}",
        value_has("[0-9]"),
        needs=A_DIGIT,
    ),
    Rule("SECRET", TOKEN, IS_MIXED & (LENGTH > 3), before=ANY_SECRET + INTRODUCES, needs=ANY_CUE),
    Rule(
        "SECRET",
        TOKEN,
        IS_NO_REMARK & IS_SET_APART,
        before=PASSWORD + "(?: is | was |[是为]| ?[:=] ?)[\"']?",
        needs=ANY_CUE,
    ),
    Rule(
        "SECRET",
        TOKEN,
        IS_NO_REMARK & CLOSES_TURN & (prompted_by(ASKS) | value_has("[0-9]")),
        before="^(?:it'?s |it is |it was |i used |i typed |i tried )?",
        asked=PASSWORD,
    ),
    Rule(
        "SECRET",
        "[a-z]+(?: [a-z]+){2,23}",
        before=words("pass ?phrase|(?:seed|recovery) (?:phrase|words)") + "(?: is:? | are:? |: ?)[\"']?",
        needs=ANY_CUE,
    ),
    Rule(
        "SECRET",
        "[0-9]{3}[ -][0-9]{3}|[0-9]{4,}",
        ~preceded_by(OTHER_CODES + ".{0,12}") & ~prompted_by(words("error")),
        before=words("code") + "(?:(?: [a-z']+){0,5} (?:is|was|says))?:? ",
        needs=A_DIGIT,
    ),
]
