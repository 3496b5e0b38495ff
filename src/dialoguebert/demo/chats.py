"""A seeded generator of shop-support chats. Every personal detail in them is invented."""

import random
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from stdnum import luhn

from dialoguebert.data_contracts.dialogue import Record

SCRIPT: dict[str, Any] = yaml.safe_load(Path(__file__).with_name("script.yaml").read_bytes())
SLOT = re.compile(r"\{(\w+)\}")
CHOICE = re.compile(r"\(([^()]*\|[^()]*)\)")


def generate_chats(count: int, seed: int, *, labelled: bool = False) -> Iterator[Record]:
    rng = random.Random(seed)
    for number in range(count):
        turns = Chat(rng).turns
        plain = [{"role": turn["role"], "text": turn["text"]} for turn in turns]
        yield {"id": f"chat-{seed}-{number}", "turns": turns if labelled else plain}


def generate_channels(count: int, seed: int) -> Iterator[Record]:
    """Logs of a channel where several of those chats go on at once, with each message's parent."""
    rng = random.Random(seed)
    for number in range(count):
        names = iter(rng.sample(SCRIPT["first_names"], 10))
        chats = [(Chat(rng).turns, {"customer": next(names), "agent": next(names)}, list[int]()) for _ in range(5)]
        turns: list[Record] = []
        while going := [(lines, people, said) for lines, people, said in chats if lines][:3]:
            lines, people, said = rng.choice(going)
            line = lines.pop(0)
            address = f"{turns[said[-1]]['speaker']}: " if said and rng.random() < 0.4 else ""
            said.append(len(turns))
            time, parent = f"09:{len(turns) // 3:02d}", said[-2:][0]
            turns.append(
                {"speaker": people[line["role"]], "time": time, "text": address + line["text"], "reply_to": [parent]}
            )
        yield {"id": f"channel-{seed}-{number}", "turns": turns}


class Chat:
    """A greeting, one or two requests, and a goodbye. A request's intent holds until the next one."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.turns: list[Record] = []
        self.careless = rng.random() < 0.3
        first, last = rng.choice(SCRIPT["first_names"]), rng.choice(SCRIPT["last_names"])
        card = f"400000{rng.randrange(10**9):09d}"
        self.values = {
            "first": first,
            "name": f"{first} {last}",
            "email": f"{first}{rng.choice(['.', '_', ''])}{last}@example.{rng.choice(['com', 'org', 'net'])}".lower(),
            "phone": rng.choice([f"({rng.randint(201, 989)}) 555-01", "07700 9001"]) + f"{rng.randrange(100):02d}",
            "card": " ".join(re.findall("....", card + luhn.calc_check_digit(card))),
            "address": f"{rng.randint(1, 240)} {rng.choice(SCRIPT['last_names'])} Road",
        }
        if rng.random() < 0.5:
            self.exchange(rng.choice(SCRIPT["greetings"]), "none")
        for number, intent in enumerate(rng.sample(list(SCRIPT["requests"]), rng.choice([1, 1, 2]))):
            self.request(intent, first=number == 0)
        self.exchange(rng.choice(SCRIPT["goodbyes"]), "none")

    def request(self, intent: str, *, first: bool) -> None:
        rng, request = self.rng, SCRIPT["requests"][intent]
        self.values |= {name: rng.choice(options) for name, options in SCRIPT["values"].items()}
        self.values |= {"order": f"{rng.choice('ABKX')}-{rng.randrange(10**6):06d}", "price": f"${rng.randint(9, 240)}"}
        opening = ("" if first else "(Also, |One more thing: |Yes, )") + rng.choice(request["openings"])
        emotion, aside = rng.choice(SCRIPT["asides"])
        self.exchange([opening + aside], intent, emotion)
        for detail in rng.sample(request["asks"], rng.randint(0, len(request["asks"]))):
            self.exchange([None, *SCRIPT["details"][detail]], intent)
        offers = rng.sample(request["offers"], 2)
        if rng.random() < 0.25:
            self.exchange([None, offers.pop(), SCRIPT["refusal"]], intent, "annoyed", "reject")
        closing = [None, offers.pop(), SCRIPT["agreement"], request["done"] + SCRIPT["anything_else"]]
        self.exchange(closing, intent, "pleased", "accept")

    def exchange(self, lines: list[str | None], intent: str, emotion: str = "neutral", outcome: str = "none") -> None:
        """The customer and the agent speak in turn; None passes."""
        for place, line in enumerate(lines):
            if line is None:
                continue
            text, entities = self.filled(CHOICE.sub(lambda match: self.rng.choice(match[1].split("|")), line))
            if place % 2:
                self.turns.append({"role": "agent", "text": text})
            else:
                text = text.lower().rstrip(".?!") if self.careless else text
                labels = {"intent": intent, "emotion": emotion, "entities": entities, "outcome": outcome}
                self.turns.append({"role": "customer", "text": text, **labels})

    def filled(self, line: str) -> tuple[str, list[Record]]:
        """The text, and where the values stand in it."""
        text, *rest = SLOT.split(line)
        entities = []
        for slot, after in zip(rest[::2], rest[1::2], strict=True):
            entities.append({"start": len(text), "end": len(text) + len(self.values[slot]), "label": slot})
            text += self.values[slot] + after
        return text, entities
