"""Which models a work folder holds, and the files that each was trained on."""

from collections.abc import Iterator, Sequence
from typing import Any

from dialoguebert.data_contracts.config import Config
from dialoguebert.data_contracts.manifest import Origin, Sources
from dialoguebert.tasks.caching.store import Store
from dialoguebert.tasks.source_files import fates, sources_today
from dialoguebert.tasks.versions import Versions


def models_in(store: Store, config: Config) -> list[dict[str, Any]]:
    """The promoted models, then the latest output of each stage that learns."""
    today = sources_today(config, store.digests.of)
    return [found | traced(found["lineage"], today) for found in (*promoted(store), *latest(store, config))]


def promoted(store: Store) -> Iterator[dict[str, Any]]:
    for versions in Versions.of_all_tasks(store):
        current = versions.current()
        for each in reversed(versions.all()):
            state = (
                "current" if each == current else "rolled back" if versions.mark(each.digest).exists() else "earlier"
            )
            yield {
                "name": versions.task,
                "version": each.version,
                "state": state if versions.is_sound(each) else f"{state}, damaged",
                "folder": str(versions.folder(each.version)),
                "dev": each.dev,
                "lineage": each.lineage,
            }


def latest(store: Store, config: Config) -> Iterator[dict[str, Any]]:
    served = {each["lineage"][0].key for each in promoted(store)}
    stages = {f"finetune:{task}": "not promoted" for task in config.tasks}
    for name, state in (stages | {"pretrain": "latest", "tokenizer": "latest"}).items():
        manifest = store.latest(name)
        if (
            manifest
            and manifest.recipe.key not in served
            and (folder := store.home(name) / manifest.recipe.key).exists()
        ):
            yield {
                "name": name.removeprefix("finetune:"),
                "version": None,
                "state": state,
                "folder": str(folder),
                "dev": manifest.counts.get("dev", {}),
                "lineage": manifest.lineage,
            }


def traced(lineage: Sequence[Origin], today: Sources) -> dict[str, Any]:
    """A pinned tokenizer answers for its own files: retraining a model does not change it."""
    steps = [origin.model_dump(mode="json") | {"sources": fates(origin.sources, today)} for origin in lineage]
    learned = [steps[0], *(step for step in steps[1:] if step["stage"] != "tokenizer")]
    removed = {place for step in learned for place, fate in step["sources"].items() if fate == "removed"}
    return {"lineage": steps, "removed_sources": sorted(removed)}
