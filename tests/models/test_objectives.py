import random
from functools import partial

import numpy as np
import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode
from transformers import AutoModelForMaskedLM

from chats import HUB_MODEL, dialogue
from dialoguebert.data_contracts.config import EncoderConfig, PretrainConfig
from dialoguebert.data_contracts.dialogue import from_records
from dialoguebert.data_contracts.ragged import owners
from dialoguebert.models.corpus import write_encoded
from dialoguebert.models.encoder import DialogueEncoder
from dialoguebert.models.folders import locate_checkpoint
from dialoguebert.models.objectives import OBJECTIVES
from dialoguebert.models.objectives.draft import NONE, Share
from dialoguebert.models.pretrainer import Pretrainer
from dialoguebert.models.pretraining import Pretraining
from dialoguebert.models.tokenizer import DialogueTokenizer, adopt_tokenizer
from dialoguebert.models.training.jobs import PretrainJob
from dialoguebert.models.training.program import mean_loss
from dialoguebert.tasks.stages.tokenizer import learn_tokenizer

MAX_TOKENS = 48
CORRUPTIONS = ("repl_disc", "nsp", "turn_disc")


def pretrainer(encoder, dialogues, names=OBJECTIVES, **settings):
    counts = np.bincount(dialogues.tokens, minlength=encoder.backbone.config.vocab_size)
    return Pretrainer(encoder, PretrainConfig(objectives=dict.fromkeys(names, 1), **settings), MAX_TOKENS, counts)


def whole(dialogues, seed=0):
    """All but the last, which lends turns."""
    return Share(dialogues, np.arange(len(dialogues) - 1), len(dialogues) - 1, (seed,))


@pytest.fixture(params=[(0, False), (1, False), (2, True)], ids=["causal", "causal again", "look ahead"])
def batch(encoder, chats, request):
    dialogues, (seed, look_ahead) = encoder.tokenizer.tokenize(chats), request.param
    return pretrainer(encoder, dialogues, look_ahead=look_ahead).corrupt(whole(dialogues, seed))


def changes(draft):
    return draft.present & (draft.context != draft.original)


def test_corruptions_are_exclusive_and_truly_labelled(batch):
    draft = batch.draft
    replaced, last_replaced, swapped = targets = np.stack([draft.targets[name] for name in CORRUPTIONS])
    assert changes(draft).sum(axis=1).tolist() == ((replaced == 1) + 2 * (swapped == 1) + (last_replaced == 1)).tolist()
    assert changes(draft)[last_replaced == 1, -1].all()
    assert ((targets != NONE).sum(axis=0)[(targets == 1).any(axis=0)] == 1).all()
    assert all(0.35 < each[each != NONE].mean() < 0.65 for each in targets)


def test_a_corruption_keeps_roles_changes_text_and_stays_in_view(batch):
    draft, changed = batch.draft, changes(batch.draft)
    assert (draft.dialogues.roles[draft.context] == draft.dialogues.roles[draft.original])[changed].all()
    assert (draft.dialogues.turn_hashes[draft.context] != draft.dialogues.turn_hashes[draft.original])[changed].all()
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
    assert not np.isin(batch.slots[changes(batch.draft) | batch.draft.blanks], slots).any()


def test_mlm_takes_whole_words_apart_from_mum_and_markers(batch, tokenizer):
    targets, hidden = batch.token_targets["mlm"], batch.token_targets["mum"]
    chosen, ids = targets != NONE, batch.packed.input_ids
    free = batch.packed.is_text & (hidden == NONE) & ~batch.text_of(batch.draft.blanks)
    assert not (chosen & ~free).any()
    assert chosen[free].mean() == pytest.approx(0.15, abs=0.02)
    assert (ids[chosen] == tokenizer.markers.mask).mean() == pytest.approx(0.8, abs=0.05)
    assert (ids[chosen] == targets[chosen]).mean() == pytest.approx(0.1, abs=0.04)
    continuing = np.flatnonzero(free & ~tokenizer.word_starts(np.where(chosen, targets, ids)))
    assert len(continuing)
    assert (chosen[continuing] == chosen[continuing - 1]).all()


def test_msm_leaves_one_mask_whatever_the_length_of_the_turn(batch):
    draft = batch.draft
    blank = batch.text_of(draft.blanks)
    assert blank.sum() == draft.blanks.sum() > 100
    assert (batch.packed.input_ids[blank] == draft.packer.markers.mask).all()
    assert draft.companions["msm"][draft.blanks.any(axis=1), 0].tolist() == draft.original[draft.blanks].tolist()


def test_a_response_is_encoded_alone_and_follows_a_turn_that_cannot_see_it(batch):
    draft, replies = batch.draft, batch.draft.companions["res_sel"]
    assert (np.diff(batch.packed.sequence_slots)[batch.companions["res_sel"][replies != NONE]] == 1).all()
    for row, place in zip(*np.nonzero(replies != NONE), strict=True):
        column = draft.context.shape[1] + place - replies.shape[1]
        assert draft.original[row, column] + 1 == replies[row, place]
        assert replies[row, place] not in draft.context[row, : column + 1]
    assert np.isin(replies[replies != NONE], draft.dialogues.dialogue_offsets - 1).mean() < 0.3
    assert ((replies != NONE).sum(axis=1).max() > 1) == batch.packed.causal


@pytest.mark.parametrize("look_ahead", [False, True])
def test_copies_of_the_right_response_are_not_wrong(encoder, look_ahead):
    dialogues = encoder.tokenizer.tokenize(from_records(dialogue(f"order {n}", "Have a nice day") for n in range(9)))
    module = pretrainer(encoder, dialogues, ["res_sel"], look_ahead=look_ahead)
    term = module(module.corrupt(whole(dialogues)))["res_sel"]
    assert (term.loss, term.targets) == (0, 8)


def test_a_short_dialogue_is_seen_whole_and_the_papers_clipping_is_a_setting(encoder):
    dialogues = encoder.tokenizer.tokenize(from_records([dialogue("where is my parcel", "b", "c"), dialogue("d")]))
    batch = pretrainer(encoder, dialogues, ["mlm"], max_turn_tokens=2).corrupt(whole(dialogues))
    assert batch.draft.context.tolist() == [[0, 1, 2]]
    assert batch.text_of(np.array([[True, False, False]])).sum() == 2


@pytest.mark.parametrize("look_ahead", [False, True])
def test_every_head_gets_a_gradient_even_with_nothing_to_learn_from(encoder, look_ahead):
    dialogues = encoder.tokenizer.tokenize(from_records([dialogue("")] * 3))
    module = pretrainer(encoder, dialogues, look_ahead=look_ahead)
    mean_loss(module(module.corrupt(whole(dialogues))).values()).backward()
    assert all(weight.grad.isfinite().all() for weight in module.parameters() if weight.requires_grad)


@pytest.mark.parametrize("ranks", [2, 7, 60])
@pytest.mark.parametrize("look_ahead", [False, True])
def test_ranks_that_each_prepare_their_own_rows_make_the_same_batch_as_one(encoder, chats, ranks, look_ahead):
    module = pretrainer(encoder, encoder.tokenizer.tokenize(chats), look_ahead=look_ahead)

    def prepared(rows):
        dialogues = encoder.tokenizer.tokenize(chats.slice(rows[0], len(rows) + 1))
        batch = module.corrupt(Share(dialogues, rows, 60, (5, 1)))
        return np.stack([batch.packed.input_ids, batch.packed.turn_ids, *batch.token_targets.values()])

    shares = [prepared(rows) for rows in np.array_split(np.arange(60), ranks)]
    assert np.array_equal(np.concatenate(shares, axis=1), prepared(np.arange(60)))


@pytest.mark.parametrize("pooling", ["cnn", "cls"])
def test_the_vector_of_a_causal_context_has_seen_its_last_turn(tokenizer, pooling):
    encoder = DialogueEncoder.create(EncoderConfig(size="tiny", pooling=pooling), tokenizer, None)
    dialogues = tokenizer.tokenize(from_records([dialogue("hi", "yes"), dialogue("hi", "no")]))
    packed = encoder.packer(32).pack(dialogues, np.arange(4), dialogues.dialogue_offsets, causal=True)
    assert not torch.allclose(*encoder.pool_sequences(encoder(packed), packed, np.arange(2)), atol=1e-3)


def test_flops_are_those_that_torch_counts(encoder, chats):
    dialogues = encoder.tokenizer.tokenize(chats.slice(0, 40))
    module = pretrainer(encoder, dialogues)
    batch = module.corrupt(whole(dialogues))
    with FlopCounterMode(display=False) as counter:
        mean_loss(module(batch).values()).backward()
    assert module.training_flops(batch) == pytest.approx(counter.get_total_flops(), rel=0.07)


def scripted(rng, count):
    """Every turn names its dialogue's product and its own step, so each objective can be solved."""
    products = ["kettle", "toaster", "tent", "drill", "duvet", "webcam", "monitor", "speaker"]
    steps = ["Where is the", "I can send a", "Please cancel my", "Done your"]
    return from_records(
        dialogue(*(f"{step} {product}" for step in steps)) for product in rng.choices(products, k=count)
    )


def before_and_after_training(module, name, make_dialogues, steps):
    def term(count, seed):
        return module(module.corrupt(whole(module.encoder.tokenizer.tokenize(make_dialogues(count)), seed)))[name]

    before, optimizer = term(200, 0), torch.optim.AdamW(module.parameters(), 1e-3)
    for step in range(1, steps + 1):
        optimizer.zero_grad()
        mean_loss([term(25, step)]).backward()
        torch.nn.utils.clip_grad_norm_(module.parameters(), 1)
        optimizer.step()
    return before, term(200, 0)


@pytest.mark.parametrize(("name", "look_ahead"), [*((name, False) for name in OBJECTIVES), ("res_sel", True)])
def test_each_objective_learns(name, look_ahead, encoder):
    make_dialogues = partial(scripted, random.Random(0))
    module = pretrainer(encoder, encoder.tokenizer.tokenize(make_dialogues(100)), [name], look_ahead=look_ahead)
    before, after = before_and_after_training(module, name, make_dialogues, 200 if name in CORRUPTIONS else 100)
    assert before.correct / before.targets < 0.65
    assert after.correct / after.targets > 0.8
    assert after.loss / after.targets < before.loss / before.targets / 2


def test_chinese_is_masked_by_the_character_and_learned(tmp_path):
    rng, things = random.Random(0), ["水壶", "帐篷", "电钻", "被子"]

    def make_dialogues(count):
        return from_records(dialogue(f"我的{x}在哪里？", f"您的{x}明天送到。") for x in rng.choices(things, k=count))

    learn_tokenizer([make_dialogues(100)], 600, tmp_path)
    torch.manual_seed(0)
    encoder = DialogueEncoder.create(EncoderConfig(size="tiny"), DialogueTokenizer(tmp_path), None)
    dialogues = encoder.tokenizer.tokenize(make_dialogues(100))
    assert encoder.tokenizer.word_starts(dialogues.tokens).all()
    before, after = before_and_after_training(pretrainer(encoder, dialogues, ["mlm"]), "mlm", make_dialogues, 80)
    assert before.correct / before.targets < 0.5 < 0.8 < after.correct / after.targets


def test_a_warm_start_keeps_the_checkpoints_vocabulary_head(tmp_path):
    source = locate_checkpoint(HUB_MODEL)
    adopt_tokenizer(source, tmp_path)
    encoder = DialogueEncoder.create(EncoderConfig(), DialogueTokenizer(tmp_path), source)
    head = pretrainer(encoder, encoder.tokenizer.tokenize(from_records([dialogue("hi")]))).vocabulary
    head.continue_from(source)
    hidden, theirs = torch.randn(3, encoder.width), AutoModelForMaskedLM.from_pretrained(source).cls
    ours = head(hidden, encoder.backbone.get_input_embeddings().weight[head.known])
    torch.testing.assert_close(ours, theirs(hidden)[:, head.known], atol=1e-2, rtol=0)


def test_matching_another_pretrainings_compute_changes_the_steps_and_not_the_flops(tokenizer, chats, tmp_path):
    write_encoded(tokenizer.tokenize(chats).to_arrow(), tmp_path / "0.arrow")
    places = {"tokenizer": tokenizer.folder, "scratch": tmp_path, "out": tmp_path, "shards": [tmp_path / "0.arrow"]}
    job = partial(PretrainJob, seed=0, encoder=EncoderConfig(size="tiny"), start=None, skipped=None, **places)
    own = PretrainConfig(steps=30)
    row = PretrainConfig(steps=30, objectives={"mlm": 1, "res_sel": 1}, look_ahead=True)
    programs = Pretraining(job(settings=own)), Pretraining(job(settings=row, compute_of=own))
    spent = [sum(each.module.training_flops(each.batch(n)) for n in range(each.plan.steps)) for each in programs]
    assert programs[1].plan.steps > 45
    assert spent[1] == pytest.approx(spent[0], rel=0.04)
