"""`run --until-decided`: the gate's part in a run that stops as soon as `--max-drop` is decided."""

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.plans import needs_judge
from mindgauge.reports.compare.comparability import mismatches, set_up_mismatches
from mindgauge.reports.gate import decision
from mindgauge.reports.gate.conditions import bounded
from mindgauge.runs.engine.pace import Pace
from mindgauge.runs.plan import Plan
from mindgauge.runs.store.reading import StoredRun
from mindgauge.stats.gate import Mean, Result


class StoppingRule:
    def __init__(self, plan: Plan, pace: Pace) -> None:
        """Refuses, before any call is paid for, all that the gate would refuse afterwards."""
        assert plan.baseline and plan.manifest.until_decided
        baseline = self._baseline = plan.baseline
        self._max_drop = plan.manifest.until_decided.max_drop
        if pace.batch:
            raise MindgaugeError("--until-decided cannot take --batch: each of its many rounds could take two days.")
        decision.require_whole_baseline(baseline)
        chosen = decision.select_tasks(baseline)
        if plan.manifest.subsets:
            chosen = chosen.only({task.id for task in plan.tasks})
        found = set_up_mismatches(plan.manifest, plan.tasks, baseline.manifest, chosen.tasks)
        decision.require_comparable("This run", chosen, list(found))
        if plan.manifest.unfit_judge and needs_judge(plan.manifest.protocol, plan.tasks):
            raise MindgaugeError("The embedded judge is not fit to decide a release, so --until-decided refuses it.")
        if not (scored := chosen.side.task_scores()):
            raise MindgaugeError(f"No task of {baseline.folder} has a score, so there is nothing to pair.")
        if not isinstance(chosen.side.only(scored).evidence(), Mean):
            raise MindgaugeError(
                "--until-decided needs a score that is a mean over tasks. Weighted F1 and a question flow's score are "
                "not. Run all the tasks, and then use `mindgauge gate`."
            )

    def is_met(self, run: StoredRun) -> bool:
        """Whether more tasks are of no use: the result is certain, or the judge has changed on the way."""
        new = decision.select_tasks(run)
        old = decision.baseline_for(new, self._baseline)
        if any(mismatches(new, old)):
            return True
        if (found := bounded(new, old)) is None:
            return False
        worst, best = found.interval.against(-self._max_drop)
        return worst == best != Result.INCONCLUSIVE

    def decide(self, run: StoredRun) -> decision.Decision:
        return decision.gate(run, self._baseline, decision.Conditions(max_drop=self._max_drop))
