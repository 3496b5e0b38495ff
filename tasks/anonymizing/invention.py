"""Invented values of the same shape, so that a model trained on them still knows a name when it sees one."""

import random
import re
import string
from functools import cache

import polars as pl

from dialoguebert.tasks.anonymizing.detectors.addresses import STATES
from dialoguebert.tasks.anonymizing.lexicon import lexicon, words_that_are
from dialoguebert.tasks.anonymizing.rules import HAN

PIECE = re.compile(rf"\d+|[{HAN}]|[^\W\d_{HAN}]+")
"""A value is replaced piece by piece, so signs stay, and an entity that covers part of it keeps its edges."""
MONTHS = "january|february|march|april|may|june|july|august|september|october|november|december"
MAIL_HOSTS = ("gmail", "hotmail", "yahoo", "outlook")
RUN_TOGETHER = re.compile(f"(.*?)({'|'.join(MAIL_HOSTS)})?(com)?")
"""An email that has lost its signs, as in a transcript."""
PLACE_WORDS = (
    "park|hill|lake|river|main|oak|maple|mill|spring|bridge|church|market|station|valley|green|new|city|town|port|garden"
    "|london|leeds|dublin|sydney|toronto|delhi|mumbai|lagos|berlin|madrid|chicago|boston|denver|seattle|houston|miami"
    "|portland|atlanta|california|texas|ohio|florida|oregon|ontario|england|canada|india|australia|usa"
)
ALIKE = (
    ("street", "road", "avenue", "lane", "drive", "court", "crescent", "terrace", "boulevard"),
    ("st", "rd", "ave", "ln", "dr", "ct", "blvd"),
    ("apt", "flat", "suite", "unit", "apartment"),
    ("com", "org", "net", "edu"),
    ("north", "south", "east", "west"),
    (*MAIL_HOSTS, "example"),
    ("http", "https"),
    MONTHS.split("|"),
    [month[:3] for month in MONTHS.split("|")],
)
"""A word of one of these sets becomes another of the same set."""
STRUCTURE = frozenset(["at", "dot", "www", "of", "th", "nd", "no", *"省市区县镇路街巷号栋幢座楼层室单元年月日"])
COMMON_FAMILIES = "王李张刘陈杨黄赵吴周徐孙朱胡郭何林罗郑梁宋唐韩邓冯曹彭"
WORDY = ("NAME", "ADDRESS", "EMAIL", "HANDLE", "PRIVATE", "URL")


@cache
def names_that_are(trait: str) -> list[str]:
    """Half of the list is well-known names, repeated: most of the lexicon's are rare, and most people's are not."""
    names = lexicon().filter(trait, pl.col("word").str.contains("^[a-z]{3,9}$"), ~pl.col("ordinary"))
    known = names.filter("proper", pl.col("vector").is_not_null())["word"].to_list()
    return [*names["word"], *known * (len(names) // len(known))]


@cache
def given_characters() -> list[str]:
    return [word for word in words_that_are("given") if re.fullmatch(f"[{HAN}]", word)]


class Inventor:
    """For one dialogue. A piece gets the same stand-in each time, which is drawn at random and not derived from it."""

    def __init__(self, seed: int, values: list[str]) -> None:
        self.rng = random.Random(seed)
        self.stand_ins: dict[str, str] = {}
        self.real = {piece.lower() for value in values for piece in PIECE.findall(value)}

    def edits(self, kind: str, value: str) -> list[tuple[int, int, str]]:
        """The start and end of each piece within the value, and its stand-in."""
        return [
            (*piece.span(), self.stand_in(kind, piece[0], first=not n)) for n, piece in enumerate(PIECE.finditer(value))
        ]

    def whole(self, kind: str, value: str) -> str:
        edits = iter(self.edits(kind, value))
        return PIECE.sub(lambda _: next(edits)[2], value)

    def stand_in(self, kind: str, piece: str, *, first: bool) -> str:
        key = piece.lower()
        if key in STRUCTURE and kind != "NAME":
            return piece
        if key not in self.stand_ins:
            options = (self.draw(kind, key, first=first) for _ in range(20))
            self.stand_ins[key] = next((new for new in options if new not in self.real), "0" * len(key))
            if kind == "NAME" and len(key) > 1 and key.isalpha():  # so that two people never become one
                self.real.add(self.stand_ins[key])
        new = self.stand_ins[key]
        if len(new) == len(piece):
            return "".join(ours.upper() if theirs.isupper() else ours for ours, theirs in zip(new, piece, strict=True))
        return new.upper() if piece.isupper() else new.title() if piece[0].isupper() else new

    def draw(self, kind: str, piece: str, *, first: bool) -> str:
        rng = self.rng
        if piece.isdigit():
            if kind == "BIRTHDATE" and len(piece) <= 4:
                return str(rng.randint(1950, 2005)) if len(piece) == 4 else f"{rng.randint(1, 12):0{len(piece)}d}"
            if kind == "IP" and len(piece) == 3:
                return str(rng.randint(100, 254))
            lead = "0" if piece[0] == "0" and len(piece) > 1 else rng.choice("123456789")
            return lead + "".join(rng.choices(string.digits, k=len(piece) - 1))
        if re.match(f"[{HAN}]", piece):
            return rng.choice(COMMON_FAMILIES if first and kind == "NAME" else given_characters())
        if kind != "NAME" and (alike := next((words for words in ALIKE if piece in words), None)):
            return rng.choice(alike)
        if kind == "EMAIL" and (parts := RUN_TOGETHER.fullmatch(piece)) and parts[1] != piece:
            user, host, ending = parts.groups("")
            return (user and self.draw("NAME", user, first=first)) + (host and rng.choice(MAIL_HOSTS)) + ending
        if kind == "ADDRESS" and (len(piece) == 2 or (len(piece) > 2 and rng.random() < 0.5)):
            return rng.choice((STATES.lower() if len(piece) == 2 else PLACE_WORDS).split("|"))
        if kind in WORDY and len(piece) > (1 if kind == "NAME" else 2):
            return rng.choice(names_that_are("given" if first else "family"))
        return "".join(rng.choices(string.ascii_lowercase, k=len(piece)))
