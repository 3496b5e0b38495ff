"""Writes docs/config.md from the config's classes: `python scripts/config_reference.py`."""

import json
from collections.abc import Iterator
from pathlib import Path

from dialoguebert.data_contracts.config import Config, FinetuneConfig, Section, TaskConfig

PAGE = Path(__file__).parent.parent / "docs" / "config.md"
HEAD = """# Config reference

Relative paths start from the config file. `--set KEY=VALUE` takes the same names.

| Setting | Default | Meaning |
|---|---|---|
"""


def rows(section: type[Section], prefix: str = "") -> Iterator[str]:
    for name, field in section.model_fields.items():
        key = prefix + (field.alias or name)
        if isinstance(field.default, Section):
            yield from rows(type(field.default), f"{key}.")
        elif section is not TaskConfig or name not in FinetuneConfig.model_fields:
            unset = field.is_required() or field.default is None
            default = "" if unset else f"`{json.dumps(field.default, default=str).replace(chr(34), '')}`"
            yield f"| `{key}` | {default} | {field.description} |\n"


def page() -> str:
    return "".join([HEAD, *rows(Config), *rows(TaskConfig, "tasks.NAME.")])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
