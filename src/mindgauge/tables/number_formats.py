"""Shows a spreadsheet's number as its cell does, where the format is part of the meaning: `0.1%`, `5 mg`, `007`."""

import re
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction

from mindgauge.tables.values import as_text

_PIECE = re.compile(
    r'"(?P<quoted>[^"]*)"|\\(?P<escaped>.)|\[\$(?P<currency>[^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].'
    r"|(?P<digits>General|[0#?.][0#?,.]*(?:E[+-]0+| ?\?*/[?\d]+)?)|(?P<plain>.)",
    re.IGNORECASE,
)
_LONGEST_FORMAT = 255
_WIDE = Context(prec=1000, rounding=ROUND_HALF_UP)


def shown(value: float, number_format: str) -> str:
    """A format that only rounds or groups digits leaves the number as stored, so that no rating loses precision."""
    if number_format == "General" or len(number_format) > _LONGEST_FORMAT or not Decimal(value).is_finite():
        return as_text(value)
    sections: list[list[re.Match[str]]] = [[]]
    for piece in _PIECE.finditer(number_format):
        if piece["plain"] == ";":
            sections.append([])
        else:
            sections[-1].append(piece)
    own_sign = value < 0 and len(sections) > 1
    pieces = sections[own_sign]
    patterns = [piece["digits"] for piece in pieces if piece["digits"]]
    around = [piece["quoted"] or piece["escaped"] or piece["currency"] or piece["plain"] or "" for piece in pieces]
    if len(patterns) != 1 or not ("".join(around).strip(" +-()@") or re.match(r"00+$|.*/", patterns[0])):
        return as_text(value)
    number = Decimal(repr(abs(value))).scaleb(2 * sum(piece["plain"] == "%" for piece in pieces))
    digits = _digits(number, patterns[0])
    text = "".join(digits if piece["digits"] else beside for piece, beside in zip(pieces, around, strict=True)).strip()
    marked = own_sign and not set("-−(").isdisjoint(text)
    return f"-{text}" if value < 0 and not marked else text


def _digits(number: Decimal, pattern: str) -> str:
    if "/" in pattern:
        return _fraction(Fraction(number), pattern)
    if "e" in pattern.lower():
        return f"{number.normalize():f}"
    number = number.scaleb(-3 * (len(pattern) - len(pattern.rstrip(","))))
    whole, _, places = pattern.rstrip(",").partition(".")
    rounded = number.quantize(Decimal(1).scaleb(-len(places)), context=_WIDE)
    before, _, after = format(rounded, ",f" if "," in whole else "f").partition(".")
    return f"{before.zfill(whole.count('0'))}.{after.rstrip('0').ljust(places.count('0'), '0')}".rstrip(".")


def _fraction(number: Fraction, pattern: str) -> str:
    below = pattern.partition("/")[2]
    fixed = int(below) if below.isdigit() else 0
    denominator = fixed or number.limit_denominator(10 ** len(below) - 1).denominator
    numerator = round(number * denominator)
    whole, rest = divmod(numerator, denominator) if " " in pattern else (0, numerator)
    return f"{whole or ''} {rest}/{denominator}".strip() if rest else str(whole)
