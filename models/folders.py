"""Model folders: finding one on disk or on the hub, and reading our part of its `config.json`. No torch is needed."""

import json
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from dialoguebert.data_contracts.config import Pooling, System
from dialoguebert.data_contracts.errors import UserError, require_format
from dialoguebert.data_contracts.evaluation import Evaluation
from dialoguebert.models.tokenizer import FILES as TOKENIZER_FILES

FORMAT = 1
CONFIG, BACKBONE, ADDITIONS = "config.json", "model.safetensors", "dialoguebert.safetensors"
BASELINES, DEV_EVALUATION, TRAINED_ON = "baselines.safetensors", "dev.json", "trained_on.parquet"
MEMBERS = "members"
WEIGHT_FILES = (CONFIG, BACKBONE, ADDITIONS)
VOCABULARY_FILES = (*TOKENIZER_FILES, "vocab.txt", "vocab.json", "merges.txt", "special_tokens_map.json")
BACKBONES = ("bert", "roberta", "xlm-roberta", "distilbert", "modernbert")


class ModelInfo(BaseModel, frozen=True):
    """What transformers does not know about a model, kept under the key `dialoguebert`."""

    format: int = FORMAT
    pooling: Pooling
    max_tokens: int
    causal: bool = False
    """Whether it was trained with later turns hidden from earlier ones."""
    kind: str | None = None
    """The task kind; an encoder that is not fine-tuned has none."""
    system: System = "default"
    peers: int = 0
    """The other members of an ensemble, which lie in numbered folders under `members`."""
    votes: bool = False
    head: dict[str, Any] = {}
    """The kind's own settings, such as its labels."""


def read_info(folder: Path) -> ModelInfo | None:
    """Ours, or None for a plain transformers checkpoint."""
    try:
        config = json.loads((folder / CONFIG).read_bytes())
    except OSError, ValueError:
        raise UserError(f"{folder} is not a model folder: it has no readable {CONFIG}.") from None
    if config.get("model_type") not in BACKBONES:
        raise UserError(f"{folder} holds a {config.get('model_type')} model. Use one of: {', '.join(BACKBONES)}.")
    if not (folder / BACKBONE).exists():
        raise UserError(f"{folder} has no {BACKBONE}. Pickled weights are never opened: convert them first.")
    if "dialoguebert" not in config:
        return None
    require_format(config["dialoguebert"].get("format"), FORMAT, folder)
    return ModelInfo.model_validate(config["dialoguebert"])


def saved_model(location: str | PathLike[str]) -> Path:
    folder = Path(location)
    folder = folder.resolve() if folder.is_symlink() else folder  # a promotion may move the link meanwhile
    if not read_info(folder):
        raise UserError(f"{folder} was not saved by dialoguebert. Give it to `dialoguebert finetune --encoder`.")
    return folder


def read_dev_evaluation(folder: Path) -> Evaluation | None:
    """None where dev had no labels."""
    path = folder / DEV_EVALUATION
    return Evaluation.model_validate_json(path.read_bytes()) if path.exists() else None


def locate_checkpoint(name: str) -> Path:
    """A folder as it is, or a hub model's folder in the hub's cache."""
    folder = Path(name)
    if not folder.is_dir():
        if folder.is_absolute():
            raise UserError(f"There is no folder {name} to take the encoder from.")
        folder = download(name)
    read_info(folder)
    return folder


@cache  # so that all stages of a run get the same revision
def download(name: str) -> Path:
    from huggingface_hub import constants, snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    # Some mirrors ask for a timeout of decades, which overflows in the hub's HTTP client.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 86400)
    try:
        with disable_progress_bars():
            return Path(snapshot_download(name, allow_patterns=[*WEIGHT_FILES, *VOCABULARY_FILES]))
    except Exception as error:  # the hub's errors share no base class
        raise UserError(
            f"`{name}` is not a folder, and could not be fetched from the Hugging Face hub "
            f"({type(error).__name__}). Check the name and the network, or give a folder."
        ) from None
