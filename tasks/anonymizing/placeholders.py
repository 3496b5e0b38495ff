"""The kinds of personal value, and how their placeholders are written."""

KINDS = (
    "NAME",
    "HANDLE",
    "EMAIL",
    "PHONE",
    "CARD",
    "BANK",
    "ID",
    "NUMBER",
    "ADDRESS",
    "BIRTHDATE",
    "IP",
    "URL",
    "SECRET",
    "PRIVATE",
)
PLACEHOLDER = r"<[A-Z][A-Z0-9_]*_[0-9]+>"
USUAL_PLACEHOLDERS = tuple(f"<{kind}_{number}>" for kind in KINDS for number in (1, 2, 3))
"""In every vocabulary that has room, so that a tokenizer still serves when a new kind turns up in the logs."""
