"""Reads the answer to a closed question out of a model's reply.

None means unparsed: the reply hedges, contradicts itself or commits to nothing. There is no default answer.
Every reader takes time in proportion to the reply's length.
"""

from mindgauge.kinds.exam.answers.choices import read_choice, read_choices
from mindgauge.kinds.exam.answers.labels import read_labels
from mindgauge.kinds.exam.answers.stems import read_stems

__all__ = ["read_choice", "read_choices", "read_labels", "read_stems"]
