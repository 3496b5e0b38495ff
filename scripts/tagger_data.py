"""The tagger's training data: the training splits of openly licensed sets, and generated chats.

An example is the turn being answered, and the turn itself as pieces of `(text, tag)`. The tag "" is an ordinary word,
and None is left out of the loss.
"""

import csv
import gzip
import json
import random
import re
from collections.abc import Iterator
from itertools import groupby, pairwise
from pathlib import Path

import yaml
from faker import Faker

Pieces = list[tuple[str, str | None]]
Example = tuple[str, Pieces]

MULTIDOGO_TAGS = {
    "NAME": "name username",
    "ADDRESS": "address current_zipcode new_zipcode",
    "EMAIL": "email_address",
    "NUMBER": "ssn booking_confirmation_number account_number card_number phonenumber phone_number claimid policyid "
    "target_account_number account_id",
    "SECRET": "password",
}
SOMEONE = r"\b([Hh]e|[Ss]he|him|[Ss]omeone|my (?:friend|wife|husband|mom|son|daughter|brother|sister|boss))\b(?!')"
SCRIPT = yaml.safe_load(Path(__file__).with_name("tagger_templates.yaml").read_bytes())


def load(path: Path):
    return json.loads(gzip.decompress(path.read_bytes()))


def cut(text: str, spans: list[tuple[int, int, str]]) -> Pieces:
    pieces, done = [], 0
    for start, end, tag in sorted(spans):
        if start >= done:
            pieces, done = [*pieces, (text[done:start], ""), (text[start:end], tag)], end
    return [*pieces, (text[done:], "")]


def multidogo(data: Path) -> Iterator[Example]:
    tags = {label: tag for tag, labels in MULTIDOGO_TAGS.items() for label in labels.split()}
    for path in sorted(data.glob("multidogo/*/train.tsv.gz")):
        with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
            previous = ""
            for row in csv.DictReader(file, delimiter="\t"):
                pairs = zip(row["utterance"].split(" "), row["slot-labels"].split(" "), strict=False)
                runs = [
                    (" ".join(word for word, _ in run), tag)
                    for tag, run in groupby(pairs, lambda pair: tags.get(pair[1], ""))
                ]
                yield previous, [piece for run in runs for piece in (run, (" ", ""))][:-1]
                previous = row["utterance"]


def restaurants(data: Path) -> Iterator[Example]:
    for number, example in enumerate(load(data / "restaurants8k/train_0.json.gz")):
        if number % 10:  # every tenth is the benchmark's dev
            spans = [
                (label["valueSpan"].get("startIndex", 0), label["valueSpan"]["endIndex"], "NAME")
                for label in example.get("labels", [])
                if label["slot"].endswith("name")
            ]
            asked = " and ".join(example.get("context", {}).get("requestedSlots", [])).replace("_", " ")
            yield asked and f"What is the {asked}?", cut(example["userInput"]["text"], spans)


def wnut(data: Path) -> Iterator[Example]:
    lines = (data / "wnut17/wnut17train.conll").read_text("utf-8").split("\n")
    for blank, post in groupby(lines, lambda line: not line.strip()):
        if not blank:
            tagged = [
                (word, None if word[0] in "@#" or "://" in word else "NAME" * tag.endswith("person"))
                for word, tag in (line.split("\t") for line in post)
            ]
            yield "", [piece for word, tag in tagged for piece in ((" " * word[0].isalnum(), ""), (word, tag))]


def ordinary(data: Path) -> Iterator[Example]:
    """Text with next to nothing personal in it."""
    with (data / "banking77/train.csv").open(encoding="utf-8", newline="") as file:
        yield from (("", [(row["text"], "")]) for row in csv.DictReader(file))
    personal = (
        "text",
        "make_call",
        "share_location",
        "change_user_name",
        "change_ai_name",
        "user_name",
        "schedule_meeting",
        "meeting_schedule",
        "restaurant_reservation",
        "cancel_reservation",
        "confirm_reservation",
        "what_is_your_name",
        "calendar",
        "calendar_update",
    )
    yield from (
        ("", [(text, "")])
        for text, intent in load(data / "clinc150/data_full.json.gz")["train"]
        if intent not in personal
    )
    chats = [
        [turn["text"] for turn in chat["utterances"]]
        for path in sorted(data.glob("taskmaster4/*.gz"))
        for chat in load(path)
    ]
    chats += [[turn["text"] for turn in chat["chat_logs"]] for chat in load(data / "casino/casino_train.json.gz")]
    yield from ((before, [(text, "")]) for chat in chats for before, text in pairwise(["", *chat]))


def irc(data: Path) -> Iterator[Example]:
    """Technical talk. Nicknames are found by another route, so they are left out of the loss."""
    for path in sorted(data.glob("irc-disentanglement/train/*.ascii.txt")):
        log = path.read_text("utf-8")
        said = re.findall(r"^\[[\d:]+\] <([^>]+)> (.*)", log, re.MULTILINE)
        nicks = {nick.lower() for nick, _ in said}
        for (_, before), (_, text) in pairwise(said[:300]):
            text = re.sub(r"^\S+ ?[:,] +", "", text)
            yield before, [(word, None if word.lower() in nicks else "") for word in re.split(r"([\w-]+)", text)]


def ordinary_texts(data: Path) -> Iterator[str]:
    for source in (multidogo, restaurants, ordinary, irc):
        yield from ("".join(text for text, tag in pieces if tag == "") for _, pieces in source(data))


class Generator:
    def __init__(self, seed: int) -> None:
        self.rng = random.Random(seed)
        Faker.seed(seed)
        self.fakers = {
            locale: Faker(locale)
            for locale in dict.fromkeys(
                [*SCRIPT["name_locales"], *SCRIPT["address_locales"], "ru_RU", "zh_CN", "ja_JP", "ar_AA", "hi_IN"]
            )
        }

    def name_part(self, part: str, locale: str) -> str:
        """A third are respelt, so that the tagger cannot lean on the lexicon, which comes from the same lists."""
        faker, rng = self.fakers[locale], self.rng
        draw = getattr(faker, f"{part}_romanized_name" if locale in ("zh_CN", "ja_JP") else f"{part}_name")
        name, other = (rng.choice(SCRIPT["values"]["wordname"]) if rng.random() < 0.02 else draw()), draw()
        return name[: rng.randint(2, 4)] + other[-rng.randint(2, 6) :].lower() if rng.random() < 0.35 else name

    def value(self, slot: str) -> tuple[str, str | None]:
        rng = self.rng
        locale = rng.choice([*SCRIPT["name_locales"], "zh_CN", "zh_CN", "ja_JP", "ru_RU", "el_GR", "ar_AA", "hi_IN"])
        place = self.fakers[rng.choice(SCRIPT["address_locales"])]
        match slot:
            case "first" | "last":
                return self.name_part(slot, locale), "NAME"
            case "full":
                middle = rng.choice(
                    [" "] * 12
                    + [f" {rng.choice('ABCDEJKMRS')}{end} " for end in ("", ".")]
                    + [
                        f" {self.name_part('first', locale)} ",
                        rng.choice([" van ", " de ", " van der ", " al-", " O'", " da ", " bin "]),
                    ]
                )
                return self.name_part("first", locale) + middle + self.name_part("last", locale), "NAME"
            case "wordname":
                return rng.choice(SCRIPT["values"][slot]), "NAME"
            case "name":
                return self.value(rng.choice(["first", "first", "full", "full", "full", "last"]))
            case "road":
                return place.street_name(), "ADDRESS"
            case "street":
                return place.street_address(), "ADDRESS"
            case "address":
                unit = rng.choice(
                    [""] * 6 + [f"{word} {rng.randint(1, 999)}\n" for word in ("Flat", "Apt.", "Suite", "Unit")]
                )
                abroad = f"{self.fakers['en_US'].country()} {place.postcode()}"
                house = (
                    f"{self.fakers['en_GB'].last_name()} {rng.choice(['House', 'Cottage', 'Farm', 'Lodge', 'Court'])}"
                )
                lines = [
                    unit + place.address(),
                    f"{place.street_address()}\n{unit}{place.city()}",
                    f"{place.building_number()} {place.street_address()}\n{unit}{place.city()}\n{abroad}",
                    f"{house}\n{place.street_address()}\n{place.city()} {place.postcode()}",
                    place.street_address(),
                ]
                return rng.choice(lines).replace("\n", rng.choice([", ", ", ", " ", "\n"])), "ADDRESS"
            case "postcode":
                return place.postcode(), "ADDRESS"
            case "phone":
                return self.fakers[rng.choice(["en_US", "en_GB", "de_DE"])].phone_number(), None
            case "email":
                return self.fakers["en_US"].email(), None
            case "company":
                return rng.choice(SCRIPT["values"]["brand"]) + rng.choice(["", " Ltd", " Inc", " Group", " GmbH"]), ""
            case "city":
                return rng.choice(
                    [rng.choice(SCRIPT["values"]["town"])] * 2 + [place.city(), self.fakers["en_US"].country()]
                ), ""
            case "n":
                return str(rng.choice([rng.randint(1, 30), rng.randint(1, 999), 50 * rng.randint(1, 200)])), ""
            case "model":
                shape = rng.choice(
                    ["?##", "??-####", "???-?###??", "####?", "?#", "?? ###", "###", "#### ??", "???####"]
                )
                return self.fakers["en_US"].bothify(shape).upper(), ""
            case "foreign":
                return self.fakers[
                    rng.choice(["ru_RU", "de_DE", "fr_FR", "es_ES", "it_IT", "nl_NL", "pl_PL"])
                ].sentence(), ""
        return rng.choice(SCRIPT["values"][slot]), ""

    def fill(self, template: str) -> Pieces:
        template = re.sub(r"\(([^()]*\|[^()]*)\)", lambda match: self.rng.choice(match[1].split("|")), template)
        return [
            self.value(part) if place % 2 else (part, "") for place, part in enumerate(re.split(r"\{(\w+)\}", template))
        ]

    def generated(self, filler: list[str]) -> Example:
        rng = self.rng
        group = rng.choices(SCRIPT["exchanges"], [group["weight"] for group in SCRIPT["exchanges"]])[0]
        asked = (
            "".join(text for text, _ in self.fill(rng.choice(group["asked"])))
            if "asked" in group
            else rng.choice(["", rng.choice(filler)])
        )
        pieces = self.fill(rng.choice(group["said"]))
        if rng.random() < 0.2:
            pieces = [*pieces, (rng.choice([". ", ", ", " ", "\n"]) + rng.choice(filler), "")]
        elif rng.random() < 0.15:
            pieces = [(rng.choice(filler) + rng.choice([" ", "\n"]), ""), *pieces]
        return asked, pieces

    def renamed(self, example: Example) -> Example:
        """A real example with other names, or with a name in the place of a pronoun."""
        prompt, pieces = example
        changed = []
        for text, tag in pieces:
            if tag == "NAME":
                changed.append(self.value("full" if " " in text else self.rng.choice(["first", "last"])))
            elif tag == "":
                parts = re.split(
                    SOMEONE,
                    text,
                )
                changed += [self.value("name") if place % 2 else (part, "") for place, part in enumerate(parts)]
            else:
                changed.append((text, tag))
        return prompt, changed

    def retyped(self, example: Example) -> Example:
        """In another case, or without punctuation."""
        prompt, pieces = example
        luck = self.rng.random()
        if luck < 0.3:
            pieces = [(text.lower(), tag) for text, tag in pieces]
        elif luck < 0.35:
            pieces = [(text.upper(), tag) for text, tag in pieces]
        elif luck < 0.37:
            pieces = [(text.title(), tag) for text, tag in pieces]
        elif luck < 0.41:
            pieces = [(text.upper() if tag else text, tag) for text, tag in pieces]
        elif luck < 0.47:
            pieces = [(text.lower() if tag else text, tag) for text, tag in pieces]
        if self.rng.random() < 0.08:  # quoted, or in a list
            mark = self.rng.choice([">", "> ", "- ", "* ", '"', "(", "| "])
            pieces = [(mark, ""), *((text.replace("\n", f"\n{mark}"), tag) for text, tag in pieces)]
        if luck < 0.12:
            pieces = [(re.sub("[,.!?']", "", text), tag) for text, tag in pieces]
        return prompt, pieces


def examples(data: Path, seed: int = 0, generated: int = 200_000) -> list[Example]:
    generator = Generator(seed)
    plain, support, named = list(ordinary(data)), list(multidogo(data)), [*restaurants(data), *wnut(data)]
    filler = [pieces[0][0] for _, pieces in plain if len(pieces[0][0]) < 70]
    swapped = [new for old in [*named * 3, *plain, *support[::2]] if (new := generator.renamed(old)) != old]
    # MultiDoGO was published in lower case, and without the agents' questions.
    recased = [
        (
            generator.rng.choice(filler),
            [
                (text.title() if tag in ("NAME", "ADDRESS") else text.capitalize() if not place else text, tag)
                for place, (text, tag) in enumerate(pieces)
            ],
        )
        for _, pieces in support[::4]
    ]
    made = [generator.generated(filler) for _ in range(generated)]
    return [*support, *recased, *named, *map(generator.retyped, [*named, *plain, *irc(data), *swapped, *made])]
