"""OpenAI's own results on MentalHealthBench, of 23 September 2026, as third parties quote them from its paper."""

import csv
from importlib.resources import files
from typing import Any

from mindgauge.reports.run.wording import Summary


def published_context(summary: Summary) -> dict[str, Any] | None:
    """The published rows, in percent, and what keeps this run from being set beside them."""
    if summary["run"]["protocol"] != "mentalhealthbench":
        return None
    text = files("mindgauge.kinds.rubric").joinpath("published.csv").read_text(encoding="utf-8")
    reasons = [deviation.partition(":")[0] for deviation in summary["deviations"]]
    if summary["benchmark"] != "mentalhealthbench":
        reasons = ["tasks", *(reason for reason in reasons if reason != "data file")]
    if not summary["complete"]:
        reasons.append("completeness")
    return {"rows": list(csv.DictReader(text.splitlines())), "differences": list(dict.fromkeys(reasons))}
