"""The fields of the run forms in Prefect's UI.

A form submits every default, so it takes the config's path and a few overrides, and never the config itself.
"""

from typing import Annotated

from pydantic import Field

ConfigPath = Annotated[str, Field(description="The config file, from the project's folder.")]
Overrides = Annotated[tuple[str, ...], Field(description="Settings for this run only, such as pretrain.steps=100")]
Force = Annotated[bool, Field(description="Run even what is up to date.")]
DryRun = Annotated[bool, Field(description="Only say what would run, and why.")]
