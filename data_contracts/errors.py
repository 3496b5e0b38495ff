"""The one exception that users are meant to read."""

import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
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


@contextmanager
def without_quotations(doing: str) -> Iterator[None]:
    """A library's error may quote the value that it failed on, and Prefect would store that. Only its place is kept."""
    try:
        yield
    except UserError, OSError, MemoryError:
        raise
    except Exception as error:
        frames = "".join(traceback.format_tb(error.__traceback__))
        raise RuntimeError(f"{type(error).__name__} while {doing}, at:\n{frames}") from None
