"""The fields of the run forms in Prefect's UI.

A form submits every default, so it takes the config's path and a few overrides, and never the config itself.
"""

from typing import Annotated

from pydantic import Field

ConfigPath = Annotated[str, Field(title="Config file")]
Overrides = Annotated[
    tuple[str, ...], Field(title="Settings", description="For this run only, such as `pretrain.steps=100`.")
]
Force = Annotated[bool, Field(title="Force", description="Run even what is up to date.")]
DryRun = Annotated[bool, Field(title="Dry run", description="Only say what would run, and why.")]
