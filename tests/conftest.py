import importlib
import os
import tempfile

import pytest
from hypothesis import settings

# Before anything imports Prefect: the tests must not touch the user's own server or key.
HOME = tempfile.TemporaryDirectory(prefix="dialoguebert-tests-")
for name in [name for name in os.environ if name.startswith("PREFECT_")]:
    del os.environ[name]
os.environ.update(PREFECT_HOME=HOME.name, XDG_CONFIG_HOME=HOME.name, DO_NOT_TRACK="1")
importlib.import_module("dialoguebert.flows")  # turns analytics off

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def chats():
    from dialoguebert.data_contracts.dialogue import from_records
    from dialoguebert.demo.chats import generate_chats

    return from_records(generate_chats(400, seed=1, labelled=True))


@pytest.fixture(scope="session")
def tokenizer(chats, tmp_path_factory):
    from dialoguebert.models.tokenizer import DialogueTokenizer
    from dialoguebert.tasks.stages.tokenizer import learn_tokenizer

    folder = tmp_path_factory.mktemp("tokenizer")
    learn_tokenizer([chats], 900, folder)
    return DialogueTokenizer(folder)


@pytest.fixture
def encoder(tokenizer):
    """With role and turn embeddings that matter, as after training."""
    import torch

    from dialoguebert.data_contracts.config import EncoderConfig
    from dialoguebert.models.encoder import DialogueEncoder

    torch.manual_seed(0)
    encoder = DialogueEncoder.create(EncoderConfig(size="tiny"), tokenizer, None)
    with torch.no_grad():
        encoder.roles.weight[1:].normal_(std=0.05)
        encoder.turns.weight[1:].normal_(std=0.05)
    return encoder


@pytest.fixture(scope="session")
def server():
    """A real Prefect server on loopback, for flows in this process and in its children."""
    from prefect.settings import PREFECT_API_URL
    from prefect.testing.utilities import prefect_test_harness

    with prefect_test_harness(server_startup_timeout=120), pytest.MonkeyPatch.context() as patch:
        patch.setenv("PREFECT_API_URL", PREFECT_API_URL.value())
        yield PREFECT_API_URL.value()
