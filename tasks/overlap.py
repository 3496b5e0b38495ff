"""Which dialogues a model was trained on, so that a score can say how many of its own the model had seen."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from dialoguebert.data_contracts.evaluation import Evaluation
from dialoguebert.models.folders import TRAINED_ON
from dialoguebert.tasks.fingerprints import copies_of


def remember(training_prints: pa.Table, model_folder: Path) -> None:
    """Hashes only, and of the text with placeholders."""
    hashes = training_prints.select(["whole", "distinctive"]).sort_by("whole")
    pq.write_table(hashes, model_folder / TRAINED_ON)


def with_overlap(evaluation: Evaluation, prints: pa.Table, model_folder: Path) -> Evaluation:
    seen = copies_of(pq.read_table(model_folder / TRAINED_ON), prints)
    return evaluation.model_copy(update={"also_in_train": len(seen)})
