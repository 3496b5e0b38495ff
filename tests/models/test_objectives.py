import random

import numpy as np
import pytest
import torch
from transformers import AutoModelForMaskedLM

from chats import HUB_MODEL, dialogue
from dialoguebert.data_contracts.config import EncoderConfig
from dialoguebert.data_contracts.dialogue import from_records
from dialoguebert.data_contracts.ragged import owners
from dialoguebert.models.encoder import DialogueEncoder
from dialoguebert.models.folders import locate_checkpoint
from dialoguebert.models.objectives import OBJECTIVES
from dialoguebert.models.objectives.draft import NONE, Draft
from dialoguebert.models.pretraining import Pretrainer
from dialoguebert.models.tokenizer import DialogueTokenizer, adopt_tokenizer

MAX_TOKENS = 48


def pretrainer(encoder, dialogues, names=OBJECTIVES):
    return Pretrainer(encoder, encoder.packer(MAX_TOKENS, MAX_TOKENS // 2 - 2), dict.fromkeys(names, 1), dialogues)


@pytest.fixture(params=range(3))
def batch(encoder, chats, request):
    dialogues = encoder.tokenizer.tokenize(chats)
    return pretrainer(encoder, dialogues).corrupt(dialogues, np.random.default_rng(request.param))


def original_context(draft):
    ends = np.where(draft.reply == NONE, draft.dialogues.dialogue_offsets[1:], draft.reply)
    return np.where(draft.present, ends[:, None] + np.arange(-draft.context.shape[1], 0), NONE)


def test_clean_replaced_and_swapped_are_exclusive_and_truly_labelled(batch):
    draft = batch.draft
    changed = (draft.context != original_context(draft)).sum(axis=1)
    replaced, swapped = draft.targets["repl_disc"], draft.targets["turn_disc"]
    assert changed.tolist() == ((replaced == 1) + 2 * (swapped == 1)).tolist()
    assert (swapped[replaced == 1] == NONE).all()
    assert (replaced[swapped == 1] == NONE).all()
    assert all(0.35 < targets[targets != NONE].mean() < 0.65 for targets in (replaced, swapped))


def test_a_corruption_keeps_roles_changes_text_and_stays_in_view(batch):
    draft, before = batch.draft, original_context(batch.draft)
    changed = draft.context != before
    assert (draft.dialogues.roles[draft.context] == draft.dialogues.roles[before]).all()
    assert (draft.dialogues.turn_hashes[draft.context] != draft.dialogues.turn_hashes[before])[changed].all()
    assert (batch.slots[changed] != NONE).all()
    assert np.diff(batch.packed.sequence_offsets).max() <= MAX_TOKENS


def test_swap_keeps_turn_ids_ascending(batch):
    within = np.diff(owners(batch.packed.sequence_offsets)) == 0
    assert set(np.diff(batch.packed.turn_ids)[within]) == {0, 1}


def test_mum_hides_one_whole_turn_and_never_a_corrupted_one(batch):
    packed, hidden = batch.packed, batch.token_targets["mum"] != NONE
    slot = owners(packed.slot_offsets)
    slots = np.unique(slot[hidden])
    assert (hidden == (np.isin(slot, slots) & packed.is_text)).all()
    assert (packed.input_ids[hidden] == batch.draft.packer.markers.mask).all()
    assert np.bincount(owners(packed.sequence_slots)[slots]).max() == 1
    assert not np.isin(batch.slots[batch.draft.context != original_context(batch.draft)], slots).any()


def test_mlm_takes_whole_words_apart_from_mum_and_markers(batch, tokenizer):
    targets, hidden = batch.token_targets["mlm"], batch.token_targets["mum"]
    chosen, ids = targets != NONE, batch.packed.input_ids
    free = batch.packed.is_text & (hidden == NONE)
    assert not (chosen & ~free).any()
    assert chosen[free].mean() == pytest.approx(0.15, abs=0.02)
    assert (ids[chosen] == tokenizer.markers.mask).mean() == pytest.approx(0.8, abs=0.05)
    assert (ids[chosen] == targets[chosen]).mean() == pytest.approx(0.1, abs=0.04)
    continuing = np.flatnonzero(free & ~tokenizer.word_starts(np.where(chosen, targets, ids)))
    assert len(continuing)
    assert (chosen[continuing] == chosen[continuing - 1]).all()


def test_a_response_is_encoded_alone_and_is_not_in_its_context(batch):
    draft = batch.draft
    assert not (draft.context == draft.reply[:, None]).any()
    assert (np.diff(batch.packed.sequence_slots)[batch.sequences["res_sel"]] == 1).all()
    assert (draft.reply == draft.dialogues.dialogue_offsets[1:] - 1).mean() < 0.3


def test_copies_of_the_right_response_are_not_wrong(encoder):
    dialogues = encoder.tokenizer.tokenize(from_records(dialogue(f"order {n}", "Have a nice day") for n in range(8)))
    module = pretrainer(encoder, dialogues, ["res_sel"])
    assert module(module.corrupt(dialogues, np.random.default_rng(0)).share(0, 1))["res_sel"].loss == 0


def test_without_a_response_a_short_dialogue_is_seen_whole(encoder):
    dialogues = encoder.tokenizer.tokenize(from_records([dialogue("a", "b", "c")]))
    draft = Draft(dialogues, encoder.packer(MAX_TOKENS), np.random.default_rng(0), [], keep_reply=False)
    assert draft.context.tolist() == [[0, 1, 2]]


def test_every_head_gets_a_gradient_even_with_nothing_to_learn_from(encoder):
    dialogues = encoder.tokenizer.tokenize(from_records([dialogue(""), dialogue("")]))
    module = pretrainer(encoder, dialogues)
    sum(
        term.loss for term in module(module.corrupt(dialogues, np.random.default_rng(0)).share(0, 1)).values()
    ).backward()
    assert all(weight.grad.isfinite().all() for weight in module.parameters() if weight.requires_grad)


@pytest.mark.parametrize("ranks", [2, 7, 400])
def test_shares_divide_a_batch(batch, ranks):
    shares = [batch.share(rank, ranks) for rank in range(ranks)]
    assert np.concatenate([share.packed.input_ids for share in shares]).tolist() == batch.packed.input_ids.tolist()
    assert min(share.dialogue_count for share in shares) >= 1


def scripted(rng, count):
    """Every turn names its dialogue's product and its own step, so each objective can be solved."""
    products = ["kettle", "toaster", "tent", "drill", "duvet", "webcam", "monitor", "speaker"]
    steps = ["Where is the", "I can send a", "Please cancel my", "Done your"]
    return from_records(
        dialogue(*(f"{step} {product}" for step in steps)) for product in rng.choices(products, k=count)
    )


@pytest.mark.parametrize("name", OBJECTIVES)
def test_each_objective_learns(name, encoder):
    rng = random.Random(0)
    held_out = encoder.tokenizer.tokenize(scripted(rng, 400))
    module = pretrainer(encoder, held_out, [name])

    def term(dialogues, seed):
        return module(module.corrupt(dialogues, np.random.default_rng(seed)).share(0, 1))[name]

    before = term(held_out, 0)
    optimizer = torch.optim.AdamW(module.parameters(), 1e-3)
    for step in range(1, 201):
        optimizer.zero_grad()
        term(encoder.tokenizer.tokenize(scripted(rng, 32)), step).loss.backward()
        torch.nn.utils.clip_grad_norm_(module.parameters(), 1)
        optimizer.step()
    after = term(held_out, 0)
    assert before.correct / before.targets < 0.6
    assert after.correct / after.targets > 0.8
    assert after.loss < before.loss / 2


def test_a_warm_start_keeps_the_checkpoints_vocabulary_head(tmp_path):
    source = locate_checkpoint(HUB_MODEL)
    adopt_tokenizer(source, tmp_path)
    encoder = DialogueEncoder.create(EncoderConfig(), DialogueTokenizer(tmp_path), source)
    head = pretrainer(encoder, encoder.tokenizer.tokenize(from_records([dialogue("hi")]))).vocabulary
    head.continue_from(source)
    hidden, theirs = torch.randn(3, encoder.width), AutoModelForMaskedLM.from_pretrained(source).cls
    torch.testing.assert_close(
        head(hidden, encoder.backbone.get_input_embeddings().weight), theirs(hidden), atol=1e-2, rtol=0
    )
