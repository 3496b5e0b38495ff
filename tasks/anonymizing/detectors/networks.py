"""IP and MAC addresses."""

import ipaddress

from dialoguebert.tasks.anonymizing.rules import (
    A_DIGIT,
    B,
    Rule,
    followed_by,
    preceded_by,
    prompted_by,
    value_is,
    words,
)

OCTET = "(?:25[0-5]|2[0-4][0-9]|1?[0-9]{1,2})"
VERSION_CUE = words(
    "v|ver|versions?|firmware|build|release|kernel|driver|update|upgraded?|patch|chrome|section", "版本号?|固件|升级到"
)

IS_EVERYONES = value_is(r"(?:127|0|255)\..*|8\.8\.[48]\.[48]|1\.1\.1\.1|192\.168\.[01]\.(?:1|254)")
IS_VERSION = preceded_by(rf"[0-9]\.|{VERSION_CUE}(?: is| to| from|:)? ?") | followed_by(r"\.[0-9]")
COULD_BE_VERSION = prompted_by(VERSION_CUE) | value_is(r"[0-9]\.[0-9]{1,2}\.[0-9]{1,2}\.[0-9]+")
IS_CALLED_IP = preceded_by(words("ip") + ".*") | prompted_by(words("ip"))


def is_ipv6(text: str) -> bool:
    try:
        return not ipaddress.IPv6Address(text).is_loopback and sum(map(str.isdigit, text)) > 2
    except ValueError:
        return False


RULES = [
    Rule(
        "IP",
        rf"{B}(?:{OCTET}\.){{3}}{OCTET}{B}",
        ~IS_EVERYONES & ~IS_VERSION & (IS_CALLED_IP | ~COULD_BE_VERSION),
        needs=A_DIGIT,
    ),
    Rule("IP", f"{B}[0-9a-f]{{1,4}}(?:::?[0-9a-f]{{1,4}}){{2,7}}(?:::)?", valid=is_ipv6, needs=A_DIGIT),
    Rule("IP", f"{B}[0-9a-f]{{2}}(?:[:-][0-9a-f]{{2}}){{5}}{B}", needs=A_DIGIT),
]
