"""A chatbot's reply as its user would have seen it: with its lists and bold type, but no HTML, link or image."""

import re
import string

from markdown_it import MarkdownIt
from markupsafe import Markup, escape

_RULES = ["backticks", "blockquote", "emphasis", "heading", "hr", "list", "newline", "table"]
_MARKDOWN = MarkdownIt("zero", {"breaks": True}).enable(_RULES)
_UNMARKED = re.compile(r"[^\W\d_][^*_`\r\n\0]*")
"""One line that starts with a letter and has no mark. Most of a judge's reasons are, and parsing them is slow."""
_LONGEST_FORMATTED = 50_000


def prose(text: str) -> Markup:
    if _UNMARKED.fullmatch(text):
        return Markup(f'<p dir="auto">{escape(text)}</p>\n')
    tokens = _MARKDOWN.parse(text) if len(text) <= _LONGEST_FORMATTED else []
    # Markdown drops surplus table cells and very deep lists, and a reviewer must see every word that the judge saw.
    if _words("".join(token.content + token.info for token in tokens)) != _words(text):
        return Markup('<p class="verbatim" dir="auto">{}</p>').format(text)
    for token in tokens:
        if token.type.startswith("heading_"):
            token.tag = "h4"
        if token.type == "list_item_open" and token.info:
            token.attrSet("value", token.info)
        if token.nesting == 1 and token.level == 0:
            token.attrSet("dir", "auto")
        token.attrs.pop("style", None)
    return Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))


def _words(text: str) -> bytes:
    """All but the spaces and the punctuation that Markdown's marks are made of."""
    return "".join(text.split()).encode(errors="replace").translate(None, string.punctuation.encode())
