"""The last step of a fine-tuning, and of an ensemble of them: tune on dev, score, and write the model folder."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
from torch import Tensor

from dialoguebert.data_contracts.config import Ensemble
from dialoguebert.models.ensembles import mean_weights
from dialoguebert.models.evaluation import evaluate_predictions
from dialoguebert.models.folders import DEV_EVALUATION, MEMBERS, WEIGHT_FILES, ModelInfo
from dialoguebert.models.kinds.kind import Kind
from dialoguebert.models.model import Model


def save_calibrated(
    kind: Kind, weights: Mapping[str, Tensor], info: ModelInfo, dev: pa.Table, folder: Path
) -> dict[str, Any]:
    dev = kind.questions(dev)
    evaluation = evaluate_predictions(kind, dev, kind.calibrate(dev), folder) if len(dev) else None
    kind.encoder.save(folder, weights, info.model_copy(update={"head": kind.settings}))
    if not evaluation:
        return {"dev": {}}
    # A model folder gets passed around, so it quotes no dialogue.
    (folder / DEV_EVALUATION).write_text(evaluation.model_dump_json(exclude={"mistakes"}), encoding="utf-8")
    return {"dev": evaluation.scores, "unseen_labels": evaluation.unseen_labels}


def save_ensemble(members: Sequence[Path], how: Ensemble, dev: pa.Table, folder: Path) -> dict[str, Any]:
    """The first member lends its baselines and its curves."""
    shutil.copytree(members[0], folder, dirs_exist_ok=True)
    kind, *peers = (Model.load(member).kind for member in members)
    kind.settings["calibration"] = {}
    if how == "weights":
        kind.load_state_dict(mean_weights([each.state_dict() for each in (kind, *peers)]))
    else:
        kind.peers, kind.votes = peers, how == "vote"
    for number, member in enumerate(members[1 : 1 + len(kind.peers)], 1):
        (own := folder / MEMBERS / str(number)).mkdir(parents=True)
        for name in WEIGHT_FILES:
            shutil.copyfile(member / name, own / name)
    info = kind.encoder.info.model_copy(update={"peers": len(kind.peers), "votes": kind.votes})
    weights = {name: weight.cpu() for name, weight in kind.state_dict().items()}
    return save_calibrated(kind, weights, info, dev, folder)
