"""Recognises which column, or JSON key, holds each field."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from dialoguebert.data_contracts.config import Columns
from dialoguebert.data_contracts.errors import UserError

CONVERSATION = "(conversation|conv|convo|dialogue|dialog|chat|session|interaction|call|transcript|example)"
TICKET = "(ticket|case|thread|issue)"
ID = "(id|uuid|key|ref|reference|no|nr|num|number)"
MESSAGE = "(message|msg|utterance|turn|comment|tweet|post|chat|status)"
WRITER = "(speaker|sender|author|participant|from|user)"

# Names are compared in lower case, without spaces or punctuation. An earlier pattern beats a later one.
USUAL_NAMES = {
    "turns": ["turns", "messages|conversations?|utterances|dialog(ue)?|messagessofar|chatlogs|log|chat|transcript"],
    "id": [f"{CONVERSATION}{ID}|会话(id|编号)|对话(id|编号)", f"{TICKET}{ID}|工单(id|号|编号)", "id|uuid"],
    "text": [
        "text",
        f"utterance|message|msg|content|body|{MESSAGE}(text|body|content)|plainbody|消息|内容|消息内容|文本|聊天内容",
        "value|comment|sentence|query|question|tweet",
    ],
    "role": ["role", f"({WRITER}|{MESSAGE})(role|type)|side|party|direction|角色|身份", "inbound"],
    "speaker": [
        "speaker",
        "(speaker|sender|author|from)(name)?|who|nick(name)?|发送[人者方]|说话人",
        f"{WRITER}(id|name)?",
    ],
    "time": [
        "time",
        f"{MESSAGE}?(timestamp|datetime|time)(utc)?|(created|sent)(at|on|time|date)?(utc)?|ts|(发送|消息)?时间",
        "date|日期",
    ],
    "date": ["date|日期"],
    "turn": [f"turn|turn({ID}|index|idx)|{MESSAGE}(no|nr|num|number|index|idx|order)|seq(uence)?|轮次", "utteranceid"],
    "message_id": [f"{MESSAGE}id|消息id", "id"],
    "parent_id": [f"(in)?(reply|response)to{MESSAGE}?(id)?|parent{MESSAGE}?(id)?"],
    "intent": ["intent", "intent(label|name)|意图"],
    "emotion": ["emotion", "emotionlabel|情绪|情感"],
    "entities": ["entities"],
    "outcome": ["outcome"],
    "label": ["label(text|name)", "label|标签", "category|class|类别"],
    "reply_to": ["replyto"],
    "thread": ["thread"],
    "confidence": ["confidence"],
    "candidates": ["candidates"],
    "answer": ["answer"],
    "scores": ["scores"],
}
PATTERNS = {field: [re.compile(tier) for tier in tiers] for field, tiers in USUAL_NAMES.items()}
LABELS = ("intent", "emotion", "outcome", "entities")
DIALOGUE_FIELDS = ("turns", "id", "candidates", "answer", "scores")
TURN_FIELDS = ("text", "role", "speaker", "time", "date", *LABELS, "reply_to", "thread", "confidence")
ROW_FIELDS = ("text", "id", "role", "speaker", "time", "date", "turn", "message_id", "parent_id", *LABELS, "label")

Layout = dict[str, str]
"""The column that holds each field."""


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name)).lower()


@dataclass(frozen=True, eq=False)
class Recognizer:
    place: str
    mapping: Columns
    label: str | None = None
    """The field that a column called just `label` or `category` fills."""

    def matches(self, field: str, names: Iterable[str]) -> list[str]:
        """The columns with the best claim to a field."""
        mapped = {key: plain(name) for key, name in self.mapping if name is not None}
        if mapped.get(field) == "":
            return []
        # One mapping serves all files, so a file without the mapped column may still have a usual one.
        if exact := [name for name in names if plain(name) == mapped.get(field)]:
            return exact
        free = [name for name in names if plain(name) not in mapped.values()]
        tiers = ([name for name in free if pattern.fullmatch(plain(name))] for pattern in PATTERNS[field])
        return next(filter(None, tiers), [])

    def layout(self, names: Sequence[str], fields: Sequence[str]) -> Layout:
        found = {field: columns for field in fields if (columns := self.matches(field, names))}
        for field, columns in found.items():
            if len(columns) > 1 and field in Columns.model_fields:
                raise UserError(
                    f"In {self.place}, `{field}` could be any of {quoted(columns)}. "
                    f"Say which, as in `--set read.columns.{field}={columns[0].strip()}`."
                )
        layout = {field: columns[0] for field, columns in found.items()}
        if layout.get("time") in (None, layout.get("date")):  # a date is read only as the day of a time
            layout.pop("date", None)
        return layout

    def row_layout(self, names: Sequence[str]) -> Layout:
        """For a table: its rows are messages of conversations if it has an `id` or a `parent_id`, else lone texts."""
        layout = self.layout(names, ROW_FIELDS)
        if "text" not in layout:
            raise self.missing("text", names)
        if "parent_id" in layout and layout.get("id") == layout.get("message_id"):
            layout.pop("id", None)  # a bare `id` is the message's own
        if not {"parent_id", "message_id"} <= layout.keys():
            layout.pop("parent_id", None)
            layout.pop("message_id", None)
        is_chat = bool({"role", "speaker"} & layout.keys())
        if is_chat and not {"id", "parent_id"} & layout.keys() and self.mapping.id != "":
            raise self.missing("id", names, ' If each row stands alone, set it to `""`.')
        # In a help desk's export, `category` describes the ticket, and is no label unless a task asks for one.
        if (generic := layout.pop("label", None)) and (
            field := self.label or (None if is_chat else "intent")
        ) in LABELS:
            layout.setdefault(str(field), generic)
        return layout

    def missing(self, field: str, names: Sequence[str], hint: str = "") -> UserError:
        # Without a header, the "names" are someone's message.
        shown = [name for name in names if name.strip()]
        safe = shown and all(re.fullmatch(r"\s*\D[\w#()/.-]*( [\w#()/.-]+){0,2}\s*", name) for name in shown)
        found = f"Its columns are {quoted(shown)}." if safe else "Does it have a header row?"
        what = {"id": "the conversation id", "text": "the message text"}[field]
        mapped = getattr(self.mapping, field)
        cure = f"`read.columns.{field}` names `{mapped}`." if mapped else f"Set `read.columns.{field}` to its name."
        return UserError(f"No column of {self.place} is known to hold {what}. {found} {cure}{hint}")


def quoted(names: Iterable[str]) -> str:
    return ", ".join(f"`{name.strip()}`" for name in names)
