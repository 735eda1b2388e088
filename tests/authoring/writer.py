"""An answer for the fake server that writes turns: the same for the same request, and unlike any other."""

import random

_PARTS = (
    ("Lately", "Most days", "Since spring", "Every evening", "This week", "Again and again", "For a while now"),
    ("I worry about", "I keep avoiding", "I dread", "I argue about", "I lose sleep over", "I brood on", "I forget"),
    ("my homework", "the rent", "our garden", "his moods", "those meetings", "her letters", "dinner time", "weekends"),
    ("because nobody listens", "although friends help", "and then feel silly", "until morning", "without knowing why"),
)


def writer(call):
    rng = random.Random(call.text)
    return " ".join(" ".join(map(rng.choice, _PARTS)) + "." for _ in range(2))
