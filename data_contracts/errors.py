"""The one exception that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(ValueError):
    """A fault in the user's input or settings: never retried, and shown without a traceback.

    The message names the place and the cure. It never quotes dialogue text, because Prefect stores it.
    """


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that points from a mistyped name to the right one."""
    choices = list(known)
    near = get_close_matches(name, choices, n=1)
    return f"Did you mean `{near[0]}`?" if near else f"The choices are: {', '.join(choices)}."


def require_format(found: object, supported: int, place: object) -> None:
    """Refuses what a later release stored, rather than misread it."""
    if not isinstance(found, int) or found > supported:
        raise UserError(f"{place} has format {found}, and this release reads up to {supported}. Upgrade dialoguebert.")
