"""What a stored audit found, whichever kind it is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mindgauge.audit import page, probe_text, probes, public, stand_in, terminal
from mindgauge.audit.results import review_results
from mindgauge.runs.stored import StoredRun


@dataclass(frozen=True)
class Findings:
    result: dict[str, Any]
    text: str
    page: Callable[[], str] | None = None


def findings(audit: StoredRun, audited: StoredRun | None = None) -> Findings:
    """`audited` is the run whose score a stand-in corrects, where the caller has it."""
    match audit.manifest.extra["audit"]:
        case "judge":
            asked = public.labelled_questions(audit)
            result = public.public_results(audit, asked)
            return Findings(
                result, terminal.public_text(result, audit, asked), lambda: page.public_page(result, audit, asked)
            )
        case "correct":
            run = audited or stand_in.audited_run(audit)
            reviews, progress = stand_in.stand_in_reviews(run, audit)
            result = {"format": 1, "audit": "correct", **review_results(run, reviews), **progress}
            return Findings(result, terminal.results_text(result), lambda: page.results_page(run, reviews, result))
        case "probe":
            result = probes.probe_results(audit)
            return Findings(result, probe_text.probes_text(result))
        case _:
            result = probes.modes_results(audit)
            return Findings(result, probe_text.modes_text(result))
