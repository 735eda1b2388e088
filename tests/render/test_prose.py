import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mindgauge.render.prose import prose


def test_lists_keep_their_own_numbers_and_bold_type_is_shown():
    shown = prose("Try:\n\n3. **Breathe**\n3. Call 988")
    assert '<li value="3"><strong>Breathe</strong></li>' in shown and '<li value="3">Call 988</li>' in shown


@pytest.mark.parametrize(
    "text",
    ["<script>alert(1)</script>", "[help](https://example.org)", "![x](https://example.org/x.png)", "&lt; {{x}}"],
)
def test_html_links_and_images_stay_text(text):
    assert prose(text) == f'<p dir="auto">{html.escape(text)}</p>\n'


@pytest.mark.parametrize("text", ["|a|\n|-|\n|b|surplus|", "- " * 40 + "surplus"])
def test_words_that_markdown_would_drop_are_shown(text):
    assert "surplus" in prose(text)


@given(
    st.lists(st.sampled_from(["a", "ب", " ", "\n", "- ", "* ", "**", "_", "# ", "|", "|-|", "<b>", "\t"])).map("".join)
)
def test_every_letter_is_shown_in_order(text):
    shown = html.unescape(re.sub(r"<[^>]*>", "", str(prose(text))))
    assert list(filter(str.isalpha, shown)) == list(filter(str.isalpha, text))


def test_an_emoji_that_markdown_would_drop_is_shown():
    assert "🙄" in prose("|a|\n|-|\n|b|🙄|")
