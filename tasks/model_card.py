"""A fine-tuned model's README: its data, settings and scores. It quotes no dialogue."""

from pathlib import Path

import yaml
from jinja2 import Environment, StrictUndefined

from dialoguebert.data_contracts.config import Config, TaskConfig
from dialoguebert.data_contracts.config_file import TASK_FILES
from dialoguebert.data_contracts.manifest import Counts
from dialoguebert.models.folders import read_dev_evaluation, read_info
from dialoguebert.tasks.caching.stage import library_version

CARD = """\
---
library_name: dialoguebert
tags: [{{ task.kind }}]
---

# A model for `{{ task.kind }}`

Fine-tuned with dialoguebert {{ version }}, from {{ origin | text }}.

```python
import dialoguebert

dialoguebert.load(folder).predict(dialogues)
```

## Data

It learned from {{ counts.train_dialogues }} dialogues, {{ "anonymised" if anonymised else "not anonymised" }}. \
{{ counts.dev_dialogues }} others, {{ "from files of their own" if task.dev else "set aside from the same files" }}, \
were dev; {{ counts.dev_also_in_train }} of those are in the training data too.
{% if dev %}

## Scores on dev

Dev also chose the weights and tuned the confidences, so new data may score lower.

| Metric | Model | 95% interval |{% for name in dev.baselines %} {{ name }} |{% endfor %}

|---|---|---|{{ "---|" * dev.baselines | length }}
{% for metric, score in dev.scores.items() %}
| `{{ metric }}` | {{ score }} | {{ dev.intervals[metric] | join(" to ") }} |\
{% for each in dev.baselines.values() %} {{ each[metric] }} |{% endfor %}

{% endfor %}
{% if counts.seeds %}

It is {{ "the best" if task.ensemble == "best" else "an ensemble" }} of {{ counts.seeds.scores | length }} seeds, \
whose `{{ counts.seeds.metric }}` was {{ counts.seeds.mean }} with a standard deviation of {{ counts.seeds.deviation }}.
{% endif %}
{% if taught %}

| Label | In training | In dev | F1 |
|---|---|---|---|
{% for label, count in taught.items() %}
| {{ label | text }} | {{ count }} | {{ scored[label].support if label in scored else 0 }} | \
{{ scored[label].f1 if label in scored else "" }} |
{% endfor %}
{% endif %}
{% endif %}

## Settings

```yaml
{{ settings }}```
"""


def write_card(folder: Path, config: Config, task: TaskConfig, origin: str, counts: Counts) -> None:
    dev, info = read_dev_evaluation(folder), read_info(folder)
    assert info
    chosen = {name: counts[name] for name in ("steps", "batch_size", "learning_rate", "seed")}
    settings = task.model_dump(mode="json", exclude={*TASK_FILES, "kind"}, exclude_none=True) | chosen
    templates = Environment(trim_blocks=True, keep_trailing_newline=True, undefined=StrictUndefined)
    templates.filters["text"] = as_markdown_text
    card = templates.from_string(CARD).render(
        task=task,
        version=library_version("dialoguebert"),
        origin=origin,
        anonymised=config.anonymize.enabled,
        counts={"seeds": None} | counts,
        dev=dev,
        taught=dict(zip(info.head.get("labels", ()), info.head.get("counts", ()), strict=True)),
        scored={each.label: each for each in dev.labels} if dev else {},
        settings=yaml.safe_dump(settings | {"pooling": info.pooling, "dropout": config.encoder.dropout}),
    )
    (folder / "README.md").write_text(card, encoding="utf-8")


def as_markdown_text(text: str) -> str:
    return "".join(f"\\{each}" if each in "\\`*_[]<>|&~!#$" else each for each in " ".join(text.split()))
