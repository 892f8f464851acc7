"""CSV in one spelling, whatever saved it: commas, quotes only where needed, no padding.

Values, titles and totals stay as typed. The model reads them, so no date or number is guessed here.
"""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

from app.readers.document import MAX_CHARACTERS, Document

_DECLARED_SEPARATOR = re.compile(r"sep=([,;\t|])\n")  # Excel's own convention
_SAMPLE_ROWS = 50


def read_table(text: str) -> Document:
    declared = _DECLARED_SEPARATOR.match(text)
    body = text[declared.end() :] if declared else text
    rows: list[list[str]] = []
    characters = 0
    try:
        for row in _rows(body, declared[1] if declared else _separator_of(body), strict=True):
            rows.append(row)
            characters += sum(map(len, row))
            if characters > MAX_CHARACTERS:
                break
    except csv.Error:  # unbalanced quotes, which would swallow the rows after them
        return Document(text)
    width = max((column for row in rows for column, cell in enumerate(row, 1) if cell), default=0)
    output = io.StringIO()
    csv.writer(output, lineterminator="\n").writerows(row[:width] for row in rows)
    return Document(output.getvalue(), cut=characters > MAX_CHARACTERS)


def _separator_of(text: str) -> str:
    """A comma, unless another splits most rows and no fewer than commas do, which also occur in values.
    `csv.Sniffer` gives up on a title above the header."""

    def share_split_by(separator: str) -> float:
        rows = list(islice(_rows(text[:MAX_CHARACTERS], separator, strict=False), _SAMPLE_ROWS))
        return sum(len(row) > 1 for row in rows) / max(1, len(rows))

    best = max("\t;,", key=share_split_by)
    return best if share_split_by(best) > 0.5 else ","


def _rows(text: str, separator: str, *, strict: bool) -> Iterator[list[str]]:
    for row in csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict):
        if any(cells := [cell.strip() for cell in row]):
            yield cells
