"""A digest of the code that a stage runs: its modules, and all of ours that they import."""

import ast
import re
from functools import cache
from pathlib import Path

import dialoguebert
from dialoguebert.data_contracts.manifest import digest_of

PACKAGE = Path(dialoguebert.__file__).parent
NAMED = re.compile(r"dialoguebert((?:\.\w+)+)(?: import (\w+(?:, \w+)*))?")
"""Matches imports, and the tables that name a module in a string."""
PLUMBING = (
    "tasks.caching",
    "tasks.checks",
    "tasks.history",
    "tasks.threads",
    "models.startup",
    "models.training.launch",
    "models.training.jobs",
    "models.training.placement",
    "data_contracts.config",
    "data_contracts.errors",
    "data_contracts.manifest",
)
"""These decide no output; the values of settings are in the key by themselves."""


@cache
def inspect(module: str) -> tuple[str, frozenset[str]]:
    """A digest that ignores comments and layout, and the modules that this one names. Empty if it is no module."""
    stem = PACKAGE.joinpath(*module.split("."))
    path = stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py")
    if not path.is_file() or module.startswith(PLUMBING):
        return "", frozenset()
    source = ast.unparse(ast.parse(path.read_bytes()))
    named = {
        f"{dotted[1:]}.{member}".rstrip(".")
        for dotted, members in NAMED.findall(source)
        for member in ("", *members.split(", "))
    }
    return digest_of(source), frozenset(named)


@cache
def code_version(*modules: str) -> str:
    digests: dict[str, str] = {}
    waiting = {module.removeprefix("dialoguebert.") for module in modules}
    while waiting:
        module = waiting.pop()
        digests[module], named = inspect(module)
        waiting |= named - digests.keys()
    return digest_of({module: digest for module, digest in digests.items() if digest})
