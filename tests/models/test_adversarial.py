import numpy as np
import pytest
import torch

from dialoguebert.data_contracts.config import FinetuneConfig
from dialoguebert.models.adversarial import clean_and_nudged
from dialoguebert.models.kinds.kind import kind_named
from dialoguebert.models.training.program import Term


def kind_and_batch(name, encoder, chats, **settings):
    kind, config, train = kind_named(name), FinetuneConfig(**settings), chats.slice(0, 40)
    torch.manual_seed(0)
    head = kind(encoder, 40, kind.settings_for(train, config))
    for weight in head.parameters():
        weight.data.add_(torch.randn_like(weight), alpha=0.01)  # a head that starts at zero passes no slope back
    return head, head.examples(train, None).batch(np.arange(6), None)


@pytest.mark.parametrize("name", ["intent", "emotion", "entities", "outcome"])
@pytest.mark.parametrize("share", [None, 0, 0.2])
def test_only_training_is_made_harder(encoder, chats, name, share):
    kind, batch = kind_and_batch(name, encoder, chats, adversarial=share)
    trained, scored = (kind.train(mode)(batch)[name].loss.item() for mode in (True, False))
    nudged = name == "outcome" if share is None else share
    assert trained > scored if nudged else trained == pytest.approx(scored)
    assert all(weight.grad is None for weight in kind.parameters())


@pytest.mark.parametrize("scale", [1, 10])
def test_each_sequence_is_nudged_by_the_length_of_an_embedding(encoder, chats, scale):
    _, batch = kind_and_batch("outcome", encoder, chats)
    packed, table = batch.packed, encoder.backbone.get_input_embeddings().weight.data.mul_(scale)
    nudges = []

    def term(nudge):
        """The first sequence has no part in the loss, as when its label is already certain."""
        nudges.append(nudge)
        return Term(encoder(packed, nudge)[packed.sequence_offsets[1] :, 0].sum(), torch.zeros(()), 5)

    clean_and_nudged(term, encoder, packed, 1.0)
    lengths = [part.norm().item() for part in nudges[-1].split(np.diff(packed.sequence_offsets).tolist())]
    assert lengths == pytest.approx([0] + 5 * [table[packed.input_ids].norm(dim=1).mean().item()], rel=1e-4)
