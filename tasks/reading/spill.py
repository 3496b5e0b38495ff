"""Holds more messages than fit in memory, in the one place where raw text may touch the disk."""

import io
import os
from collections import defaultdict
from collections.abc import Iterator
from tempfile import TemporaryFile
from typing import IO

import polars as pl

MEMORY_BYTES = 96 << 20


class Spill:
    """Rows in numbered buckets. Past `MEMORY_BYTES` they go to a file that has no name and only its owner can read."""

    def __init__(self) -> None:
        self.waiting: list[pl.DataFrame] = []
        self.waiting_bytes = 0
        self.file: IO[bytes] | None = None
        self.segments: dict[int, list[tuple[int, int]]] = defaultdict(list)

    def add(self, rows: pl.DataFrame, bucket: pl.Expr) -> None:
        self.waiting.append(rows.with_columns(bucket=bucket))
        self.waiting_bytes += int(rows.estimated_size())
        if self.waiting_bytes > MEMORY_BYTES:
            self.flush()

    def flush(self) -> None:
        self.file = self.file or TemporaryFile()  # noqa: SIM115 - closed when it is drained, or dropped
        for (bucket,), rows in pl.concat(self.waiting, how="diagonal").partition_by("bucket", as_dict=True).items():
            segment = io.BytesIO()
            rows.drop("bucket").write_ipc(segment, compression="lz4", compat_level=pl.CompatLevel.oldest())
            self.segments[bucket].append((self.file.tell(), self.file.write(segment.getbuffer())))
        self.file.flush()
        self.waiting, self.waiting_bytes = [], 0

    def drain(self) -> Iterator[pl.DataFrame]:
        """Whole buckets, in order, several at a time where they are small."""
        if not self.file:
            if self.waiting:
                yield pl.concat(self.waiting, how="diagonal").drop("bucket")
            return
        if self.waiting:
            self.flush()
        with self.file as file:
            group: list[pl.DataFrame] = []
            for _, segments in sorted(self.segments.items()):
                group += (pl.read_ipc(io.BytesIO(os.pread(file.fileno(), size, start))) for start, size in segments)
                if sum(rows.estimated_size() for rows in group) > MEMORY_BYTES // 2:
                    yield pl.concat(group, how="diagonal")
                    group = []
            if group:
                yield pl.concat(group, how="diagonal")
