"""Tells whether a sheet's row still stands beside its own id. Sorting one column alone parts them."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import cache

from mindgauge.tables.rows import Row
from mindgauge.tables.values import column_key

_CUT_AT = 100
"""A cell of this length or more may have been cut short, as old formats do."""


class SheetTexts:
    """The question, reply and conversation of every row that was given out."""

    def __init__(self, rows: Iterable[Mapping[str, str]]) -> None:
        self._letters = cache(_letters)
        self._given = {(column, self._letters(text)) for row in rows for column, text in row.items()}

    def stray_column(self, row: Row, own: Mapping[str, str]) -> str | None:
        """A column that is not what the row's id was given out with. One that is empty or removed tells nothing."""
        for column, text in own.items():
            written = self._letters(row.text(column))
            if not written or written == self._letters(text):
                continue
            # Many tasks share a criterion, so a row may differ from its id's only in the reply or the conversation.
            if (column, written) in self._given or (column == "question" and not _is_worn(row.text(column), text)):
                return column
        return None


def _letters(text: str) -> str:
    return column_key(text.replace("_x000D_", "")).replace("_", "")


def _is_worn(written: str, text: str) -> bool:
    """Whether a spreadsheet could have made `written` of `text`: by a wrong encoding, by a cut, or as a formula."""
    left = _ascii(written)
    forms = _ascii(text), _ascii(unicodedata.normalize("NFKD", text))
    is_cut = len(written) >= _CUT_AT and any(form.startswith(left) for form in forms)
    return left in forms or is_cut or re.fullmatch(r"#\S+[?!]|Err:\d+", written) is not None


def _ascii(text: str) -> str:
    return re.sub(r"_x000D_|[^A-Za-z0-9]", "", text).lower()
