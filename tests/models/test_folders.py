from huggingface_hub import constants

from chats import HUB_MODEL
from dialoguebert.models.folders import BACKBONE, download


def test_a_model_downloads_under_a_timeout_of_decades(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    assert (download.__wrapped__(HUB_MODEL) / BACKBONE).is_relative_to(tmp_path)
