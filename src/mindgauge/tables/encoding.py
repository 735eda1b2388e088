"""Tells how a text file is encoded, and refuses to guess where a guess could garble its words."""

import codecs
import re

from mindgauge.errors import MindgaugeError

WESTERN = "cp1252"
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_CHUNK = 1 << 20
_UTF8_CHARACTER = re.compile(rb"[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}")
# What other code pages look like when read as Windows-1252: letters and signs that Western text hardly uses,
# a capital or a sign inside a word, or a whole word of accented letters.
_NOT_WESTERN = re.compile(
    "[\ufffdƒ†‡ˆ‰ŠšŽžŸ˜¤¦¨¬¯¸¹ÐðÝýÞþ]|[a-z][À-Þ]|[A-Za-z][‚„¡¢£¥§©±³¶¼½¾¿×÷][a-z]|[À-ÿ]{4}|(?<![A-Za-zÀ-ÿ])[À-ÿ]{3}(?![a-z])"
)


def detect_encoding(data: bytes, name: str) -> str:
    encoding = next((encoding for mark, encoding in _MARKS if data.startswith(mark)), None) or _unmarked(data)
    if encoding.startswith("utf-8") and b"\0" in data:
        line = data.count(b"\n", 0, data.index(b"\0")) + 1
        raise MindgaugeError(f"{name} line {line}: holds a NUL byte, so it is damaged or is not a text file.")
    bad_line = _first_bad_line(data, encoding)
    if bad_line is None:
        return encoding
    if encoding == "utf-8" and _looks_western(data):
        return WESTERN
    raise MindgaugeError(
        f"{name} line {bad_line}: the text is not valid {encoding.removesuffix('-sig').upper()}, and its encoding "
        'cannot be told for certain. Save it as UTF-8 (in Excel: "CSV UTF-8", or xlsx).'
    )


def _unmarked(data: bytes) -> str:
    head = data[:200]
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if odd > len(head) / 8 > even * 2:
        return "utf-16-le"
    return "utf-16-be" if even > len(head) / 8 > odd * 2 else "utf-8"


def _first_bad_line(data: bytes, encoding: str) -> int | None:
    decoder, line = codecs.getincrementaldecoder(encoding)(), 1
    for start in range(0, len(data), _CHUNK):
        try:
            line += decoder.decode(data[start : start + _CHUNK], final=start + _CHUNK >= len(data)).count("\n")
        except UnicodeDecodeError as error:
            return line + error.object[: error.start].count(b"\n")
    return None


def _looks_western(data: bytes) -> bool:
    chunks = (data[start : start + _CHUNK] for start in range(0, len(data), _CHUNK))
    return not any(
        _UTF8_CHARACTER.search(chunk) or _NOT_WESTERN.search(chunk.decode(WESTERN, "replace"))
        for chunk in chunks
        if not chunk.isascii()
    )
