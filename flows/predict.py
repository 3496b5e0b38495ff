"""Batch prediction with a task's current model."""

from pathlib import Path
from typing import Annotated

from prefect import flow
from pydantic import Field

from dialoguebert.data_contracts.config_file import load_config, locate
from dialoguebert.data_contracts.manifest import Counts
from dialoguebert.flows.forms import ConfigPath
from dialoguebert.tasks.caching.stage import Progress
from dialoguebert.tasks.predicting import predict_with_current
from dialoguebert.tasks.prefect_runner import run_task
from dialoguebert.tasks.prefect_ui import show_table
from dialoguebert.tasks.remarks import counted


@flow(name="dialoguebert-predict", persist_result=False)
def predict(
    inputs: Annotated[str, Field(description="A file, folder, glob or URL.")],
    task: Annotated[str, Field(description="Whose model to use. It may be empty if there is only one.")] = "",
    out: Annotated[
        str, Field(description="A .jsonl or .parquet file. Its text is not anonymised.")
    ] = "predictions.jsonl",
    config_path: ConfigPath = "pipeline.yaml",
) -> Counts:
    """Labels dialogues with the current model of a task. Relative paths start from the config file."""
    config, folder = load_config(Path(config_path)), Path(config_path).absolute().parent
    counts: Counts = {}

    def work(progress: Progress) -> tuple[str, str]:
        counts.update(predict_with_current(config, task, locate(inputs, folder), Path(locate(out, folder)), progress))
        return "Completed", f"Wrote {counted(counts['dialogues'], 'dialogue')} to {counts['out']}."

    run_task("predict", work)
    show_table([counts], "predictions", "What was predicted, and by which model")
    return counts
