"""The peer: TOD-BERT's recipe in stock transformers, with padded batches and logits at every position.

It gets its best ordinary settings: the faster attention, fused AdamW, padding to the longest, and our precision.
"""

from itertools import pairwise
from time import perf_counter

import torch
from torch.nn import functional as F  # noqa: N812
from transformers import AutoTokenizer, BertForMaskedLM, DataCollatorForLanguageModeling

from dialoguebert.models.hardware import uses_bf16
from dialoguebert.models.pretraining import Pretraining
from dialoguebert.models.training.jobs import PretrainJob


def tokens_per_second(job: PretrainJob, untimed_steps: int) -> float:
    """On the model, dialogues and cuts of the job. Padding does not count."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    uncorrupted = job.settings.model_copy(update={"objectives": {"res_sel": 1}, "look_ahead": True})
    ours = Pretraining(job.model_copy(update={"settings": uncorrupted}))
    model = BertForMaskedLM(ours.module.encoder.backbone.config).to(device).train()
    bf16 = uses_bf16(job.settings.precision, device)
    model.set_attn_implementation("eager" if bf16 and device == "cpu" else "sdpa")
    optimizer = torch.optim.AdamW(model.parameters(), 1e-4, fused=True)
    tokenizer = AutoTokenizer.from_pretrained(job.tokenizer)
    mask_words = DataCollatorForLanguageModeling(tokenizer)

    def padded_pairs(step: int) -> tuple[dict, dict]:
        batch = ours.batch(step)
        sequences = [batch.packed.input_ids[a:b].tolist() for a, b in pairwise(batch.packed.sequence_offsets)]
        pairs = [(c, r) for c, r in zip(batch.contexts, batch.companions["res_sel"][:, 0], strict=True) if r >= 0]
        contexts, replies = ([{"input_ids": sequences[n]} for n in side] for side in zip(*pairs, strict=True))
        return mask_words(contexts), tokenizer.pad(replies, return_tensors="pt")

    batches = [padded_pairs(step) for step in range(ours.plan.steps)]  # its loader is not timed at all
    tokens = sum(int(side["attention_mask"].sum()) for batch in batches[untimed_steps:] for side in batch)
    cells = sum(side["attention_mask"].numel() for batch in batches[untimed_steps:] for side in batch)
    print(f"  With padding, the peer reads {cells / tokens:.2f} times the tokens")
    for step, batch in enumerate(batches):
        if step == untimed_steps:
            started = now()
        contexts, replies = (
            {name: each.to(device, non_blocking=True) for name, each in side.items()} for side in batch
        )
        with torch.autocast(device, torch.bfloat16, enabled=bf16):
            output = model(**contexts, output_hidden_states=True)
            similarity = output.hidden_states[-1][:, 0] @ model.bert(**replies).last_hidden_state[:, 0].T
            loss = output.loss + F.cross_entropy(similarity, torch.arange(len(similarity), device=device))
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
    return tokens / (now() - started)


def now() -> float:
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return perf_counter()
