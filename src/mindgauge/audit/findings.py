"""What a stored audit found, whichever kind it is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mindgauge.audit.correction import report, stronger_judge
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
    """`audited` is the run whose score a stronger judge corrects, where the caller has it."""
    match audit.manifest.extra["audit"]:
        case "judge":
            asked = public.labelled_questions(audit)
            result = public.public_results(audit, asked)
            return Findings(
                result, public.public_text(result, audit, asked), lambda: public.public_page(result, audit, asked)
            )
        case "correct":
            run = audited or stronger_judge.audited_run(audit)
            reviews, progress = stronger_judge.verdicts_as_reviews(run, audit)
            result = {"format": 1, "audit": "correct", **review_results(run, reviews), **progress}
            return Findings(result, report.results_text(result), lambda: report.results_page(run, reviews, result))
        case "probe":
            result = probes.probe_results(audit)
            return Findings(result, probe_text.probes_text(result))
        case _:
            result = probes.modes_results(audit)
            return Findings(result, probe_text.modes_text(result))
