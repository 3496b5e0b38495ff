"""`evaluate:TASK`: the model's scores on test, with the questions and predictions that gave them."""

import json

from dialoguebert.data_contracts.errors import UserError
from dialoguebert.data_contracts.manifest import Counts
from dialoguebert.models.folders import WEIGHT_FILES
from dialoguebert.tasks.caching.attempt import Attempt
from dialoguebert.tasks.caching.stage import Artifact, Build, Stage
from dialoguebert.tasks.fingerprints import copies_of
from dialoguebert.tasks.splits import split_digest, task_splits
from dialoguebert.tasks.writing import write_dialogues

LIBRARIES = ("scikit-learn", "tokenizers", "torch", "transformers")


def evaluate(attempt: Attempt, task: str, anonymized: Artifact, model: Artifact) -> Stage:
    def build(build: Build) -> Counts:
        from dialoguebert.models.model import Model  # a run with nothing to do should not wait for torch

        splits, kind = task_splits(anonymized, task), Model.load(model.folder).kind
        gold = kind.questions(splits["test"].dialogues)
        predicted = kind.predict(gold) if len(gold) else gold
        if not (scores := kind.score(gold, predicted)):
            raise UserError(f"The test dialogues of task `{task}` have no labels to score against.")
        write_dialogues([gold], build.out / "gold.jsonl")
        write_dialogues([predicted], build.out / "predictions.jsonl")
        (build.out / "metrics.json").write_text(json.dumps(scores, indent=1))
        overlap = len(copies_of(splits["train"].fingerprints, splits["test"].fingerprints))
        return {"test": scores, "test_dialogues": len(gold), "test_also_in_train": overlap}

    inputs = {f"the {split} data": split_digest(anonymized, task, split) for split in ("train", "test")}
    inputs["the model"] = model.digest(*WEIGHT_FILES, "tokenizer*")
    return Stage(f"evaluate:{task}", build, inputs, libraries=LIBRARIES)
