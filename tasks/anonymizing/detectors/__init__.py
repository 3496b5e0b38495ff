"""The detectors. A new one is a `Rule`, or any function from a `Scan` to spans, and a line here."""

from dialoguebert.tasks.anonymizing.detectors import (
    addresses,
    birthdates,
    chinese_names,
    emails,
    handles,
    names,
    networks,
    numbers,
    secrets,
    urls,
)
from dialoguebert.tasks.anonymizing.rules import Detector

# Where two find the same span, the earlier one names its kind.
DETECTORS: list[Detector] = [
    *urls.RULES,
    *emails.RULES,
    *networks.RULES,
    *handles.RULES,
    *birthdates.RULES,
    *numbers.RULES,
    *secrets.RULES,
    *addresses.RULES,
    *names.RULES,
    *chinese_names.RULES,
]
