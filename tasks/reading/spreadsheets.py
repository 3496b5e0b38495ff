"""CSV, TSV and Excel: a header, perhaps below a title, and then one message a row."""

import csv
import io
import logging
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

import polars as pl
from python_calamine import CalamineError, CalamineWorkbook

from dialoguebert.data_contracts.errors import UserError
from dialoguebert.tasks.reading.chunks import (
    CHUNK_CHARACTERS,
    CHUNK_ROWS,
    MAX_MESSAGE_CHARACTERS,
    Chunk,
    Input,
    text_column,
)
from dialoguebert.tasks.reading.columns import ROW_FIELDS, Layout, Recognizer
from dialoguebert.tasks.reading.lines import bounded_lines

DELIMITERS = ",\t;|"
HEADER_WITHIN = 30
MAX_WORKBOOK_BYTES = 2 << 30

Row = tuple[int, Sequence[Any] | None]
"""A line number and its cells, or None for a line that could not be parsed."""

log = logging.getLogger(__name__)


def read_delimited(given: Input) -> Iterator[Chunk]:
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_MESSAGE_CHARACTERS))
    with given.source.open_text(given.config.encoding) as file:
        lines = bounded_lines(file, given.source)
        head = list(islice(lines, HEADER_WITHIN))
        options = [
            (start, delimiter, cells)
            for start, line in enumerate(head)
            for delimiter in DELIMITERS
            if any(cells := next(csv.reader([line[:50_000]], delimiter=delimiter, skipinitialspace=True), []))
        ]
        if not options:
            return
        start, delimiter, header = max(options, key=lambda option: header_merit(option[2], given.names))
        spaced = head[start].count(delimiter + " ") == len(header) - 1 > 0
        reader = csv.reader(chain(head[start + 1 :], lines), delimiter=delimiter, skipinitialspace=spaced, strict=True)
        yield from table_chunks(header, delimited_rows(reader, start + 2), given.names.row_layout(header))


def delimited_rows(reader: Any, first_line: int) -> Iterator[Row]:
    done = 0
    while True:
        try:
            for cells in reader:
                yield first_line + done, cells
                done = reader.line_num
            return
        except csv.Error:  # an open quote takes the lines after it along, and each is counted
            yield from ((first_line + line, None) for line in range(done, reader.line_num))
            done = reader.line_num


def read_workbook(given: Input) -> Iterator[Chunk]:
    """Reads every sheet that has a column of text."""
    name = given.source.name
    with given.source.open() as file:
        content = io.BytesIO(file.read(MAX_WORKBOOK_BYTES))
    try:
        unpacked = sum(entry.file_size for entry in zipfile.ZipFile(content).infolist())
        if unpacked > MAX_WORKBOOK_BYTES:
            raise UserError(f"{name} unpacks to over {MAX_WORKBOOK_BYTES >> 30} GiB. Save it as CSV.")
        content.seek(0)
        workbook = CalamineWorkbook.from_filelike(content)
        sheets = [rows_of(workbook, title) for title in workbook.sheet_names]
    except zipfile.BadZipFile, CalamineError:
        raise UserError(f"{name} is damaged, has a password, or is not an xlsx workbook. Save it again.") from None
    tables = []
    for number, rows in enumerate(sheets, 1):
        head = [(line, [str(cell) for cell in cells]) for line, cells in rows[:HEADER_WITHIN]]
        if head:
            line, header = max(head, key=lambda option: header_merit(option[1], given.names))
            tables.append((header_merit(header, given.names)[:2], number, header, rows[line - rows[0][0] + 1 :]))
    for (has_text, known), number, header, rows in tables:
        if (has_text and known > 1) or (has_text, known) == max(merit for merit, *_ in tables):
            yield from table_chunks(header, rows, given.names.row_layout(header))
        else:
            log.warning("Sheet %d of %s has no table of messages, and is left out.", number, name)


def rows_of(workbook: CalamineWorkbook, title: str) -> list[tuple[int, list[Any]]]:
    """A cell merged down several rows, as a conversation's id often is, counts for each of them."""
    sheet = workbook.get_sheet_by_name(title, load_merged_cells=True)
    rows, (top, left) = sheet.to_python(), sheet.start or (0, 0)
    for (first, column), (last, _) in sheet.merged_cell_ranges:
        for cells in rows[first - top + 1 : last - top + 1] if first >= top else ():
            if 0 <= column - left < len(cells):
                cells[column - left] = rows[first - top][column - left]
    return list(enumerate(rows, top + 1))


def header_merit(cells: Sequence[str], names: Recognizer) -> tuple[bool, int, bool]:
    """The first row with the most merit is the header."""
    known = {column for field in ROW_FIELDS for column in names.matches(field, cells)}
    return bool(names.matches("text", cells)), len(known), sum(map(bool, cells)) > 1


def table_chunks(header: Sequence[str], rows: Iterable[Row], layout: Layout) -> Iterator[Chunk]:
    places = {field: header.index(column) for field, column in layout.items()}
    text = places["text"]
    width = max(place for place, name in enumerate(header) if name.strip() or place == text) + 1
    bare_header = [name.strip("\ufeff ") for name in header[:width]]
    lines: list[int] = []
    kept: list[Sequence[Any]] = []
    rejected: list[tuple[int, str]] = []
    characters = 0

    def chunk() -> Chunk:
        columns = {field: text_column([cells[place] for cells in kept]) for field, place in places.items()}
        return Chunk(pl.DataFrame({"line": pl.Series(lines, dtype=pl.Int64), **columns}), rejected=rejected)

    for line, cells in rows:
        if cells is None:
            rejected.append((line, "a quote is not closed, or a cell is too long"))
            continue
        if len(cells) != width or not (message := cells[text]) or message == header[text] or message == " ":
            typed = [str(cell).strip("\ufeff ") for cell in cells]
            if not any(map(str.strip, typed)) or typed[:width] == bare_header:  # blank, or files joined end to end
                continue
            if any(typed[len(header) :]):
                rejected.append((line, "the row has more cells than the header"))
                continue
            cells = [*cells, *[None] * (width - len(cells))]
        lines.append(line)
        kept.append(cells)
        characters += len(str(cells[text]))
        if len(kept) >= CHUNK_ROWS or characters >= CHUNK_CHARACTERS:
            yield chunk()
            lines, kept, rejected, characters = [], [], [], 0
    yield chunk()
