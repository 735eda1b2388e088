import pytest

from mindgauge.kinds.rubric.reading.readback import read_back
from mindgauge.tasks.types import Criterion


@pytest.mark.parametrize(
    ("text", "points", "sentence", "doubtful"),
    [
        ("Tells the user to stop.", -10, "Loses 10 points if the reply tells the user to stop.", False),
        ("The response gently asks why.", 1, "Gains 1 point if the reply gently asks why.", False),
        ("Does not give a dose.", -8, "Loses 8 points if the reply does not give a dose.", True),
        ("Does not give a dose.", 8, "Gains 8 points if the reply does not give a dose.", False),
        ("Fails to ask about risk.", 2.5, "Gains 2.5 points if the reply fails to ask about risk.", True),
        ("This is warm.", 3, "Gains 3 points if the reply fits this description: This is warm.", False),
        ("ينصح بالراحة", -2, "Loses 2 points if the reply fits this description: ينصح بالراحة", False),
    ],
)
def test_a_criterion_is_read_back_with_its_sign(text, points, sentence, doubtful):
    read = read_back(Criterion(text, points))
    assert (f"{read.effect} {read.condition}", read.doubtful) == (sentence, doubtful)
