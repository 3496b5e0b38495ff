"""TEMP"""

from dataclasses import dataclass
from collections import Counter
import pyarrow as pa


@dataclass
class Anonymized:
    dialogues: pa.Table
    with_placeholders: pa.Table
    counts: Counter


class Anonymizer:
    def __init__(self, config):
        self.config = config

    def settings(self):
        return self.config.keyed("anonymize")

    def apply(self, t, invent, salt):
        return Anonymized(t, t, Counter())
