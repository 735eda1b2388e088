"""What a stored audit found, whichever kind it is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mindgauge.audit import page, terminal
from mindgauge.audit.correction import stronger_judge as stand_in
from mindgauge.audit.correction.results import review_results
from mindgauge.audit.physicians import results as public
from mindgauge.audit.probes import perturbations as probes
from mindgauge.audit.probes import terminal as probe_text
from mindgauge.runs.store.reading import StoredRun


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
