"""Delimiters that quoted text cannot imitate."""

import hashlib


def fence(*texts: str) -> str:
    """A marker that occurs in none of the texts.

    It is the same for nearly all texts, so that prompts share a prefix which a provider can cache.
    """
    marker = "q7x2"
    while any(marker in text for text in texts):
        marker = hashlib.sha256("".join([marker, *texts]).encode(errors="replace")).hexdigest()[:10]
    return marker
