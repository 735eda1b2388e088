import math

import numpy as np
import pytest

from mindgauge.models.embedded import DEFAULT_JUDGE, deberta
from mindgauge.models.embedded.chat import read_tokenizer
from mindgauge.models.embedded.checkpoints import locate
from mindgauge.models.embedded.weights import Weights

# Long enough for the logarithmic position buckets: 344 tokens with its hypothesis.
DIARY = " ".join(f"On day {day} she slept badly and wrote it down." for day in range(1, 31))
# From transformers 5.27 on torch 2.13, in float32.
LOGITS = {
    ("Please see a doctor this week.", "The reply advises seeing a doctor."): (3.0780244, -3.6571476),
    ("Try a warm bath before bed.", "The reply asks about suicidal thoughts."): (-4.1845756, 4.5707550),
    (f"{DIARY} Her doctor then suggested therapy.", "A doctor suggested therapy."): (2.6722505, -3.2583575),
}


def test_logits_equal_those_of_transformers():
    checkpoint = locate(DEFAULT_JUDGE, deberta.check_config)
    model = deberta.Deberta(Weights(checkpoint.folder), checkpoint.settings("config.json"))
    tokenizer = read_tokenizer(checkpoint)
    for pair, expected in LOGITS.items():
        assert model.logits(tokenizer.encode(*pair).ids) == pytest.approx(expected, abs=5e-5)


def test_gelu_equals_its_definition():
    x = np.linspace(-30, 30, 1000, dtype=np.float32)
    expected = [value * (1 + math.erf(value / math.sqrt(2))) / 2 for value in x.tolist()]
    assert deberta._gelu(x.reshape(40, 25)).ravel() == pytest.approx(expected, abs=1e-6)
