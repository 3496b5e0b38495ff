"""Refuses to build from a checkout whose symlinks became text files, which would give a wheel with no code."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class RequireSymlinks(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        for name in ("data_contracts", "models", "tasks", "flows"):
            if not Path(self.root, "src", "dialoguebert", name).is_dir():
                raise RuntimeError(
                    f"src/dialoguebert/{name} must link to the {name} folder. "
                    "Clone again with `git clone -c core.symlinks=true`."
                )
