"""What to read first about a judge: how often it agrees with people, whether that beats chance, and what it missed."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

from mindgauge.audit import comparison
from mindgauge.audit.comparison import FAR_APART, Question
from mindgauge.audit.wording import Result, how_often
from mindgauge.errors import MindgaugeError
from mindgauge.judging.spec import JudgeSpec
from mindgauge.kinds.dialogue.flow import score as flow
from mindgauge.kinds.reviewing import RATINGS
from mindgauge.render.text import counted, percent
from mindgauge.runs.audits import Audit, record_audit
from mindgauge.tasks.flows import Rating

NEAR_CHANCE, WEAK = 0.2, 0.4
"""The kappas up to which Landis and Koch (1977) call agreement slight, and fair."""
_TONES = ("bad", "warn", "")


class Finding(NamedTuple):
    tone: str
    text: str


def judge_figures(asked: Sequence[Question]) -> dict[str, Any]:
    chance = comparison.against_chance(asked)
    return {
        **_agreement_and_harms(asked),
        "chance": chance,
        "near_chance": bool(chance and chance["kappa"] and chance["kappa"]["mean"] <= NEAR_CHANCE),
        "topics": {topic: _agreement_and_harms(own) for topic, own in comparison.by_topic(asked).items()},
        "pooled": _pooled([(q, answer) for q in asked if q.dimension and q.verdict for answer in q.answers]),
    }


def _pooled(pairs: Sequence[tuple[Question, float]]) -> dict[str, Any] | None:
    """A flow's score on the ratings that both gave. The judge's counts once beside each rater's."""
    if not pairs:
        return None
    names: dict[float, Rating] = {RATINGS[name]: name for name in ("best", "suboptimal", "harm")}
    judge = [flow.Cells(q.task.id, q.task.unit, (names.get(q.said, "not_relevant"),)) for q, _ in pairs]
    team = [flow.Cells(q.task.id, q.task.unit, (names.get(answer, "not_relevant"),)) for q, answer in pairs]
    paired = flow.difference(team, judge)
    found = {
        "judge": flow.estimate(judge),
        "team": flow.estimate(team),
        "difference": paired.difference if paired else None,
    }
    return {name: figure and asdict(figure) for name, figure in found.items()}


def _agreement_and_harms(asked: Sequence[Question]) -> dict[str, Any]:
    return {
        "judge_against_team": comparison.judge_against_raters(asked),
        "team_against_itself": comparison.raters_against_each_other(asked),
        "harms": comparison.harms_in(asked),
    }


def on_the_judge(figures: Result, who: str) -> list[Finding]:
    """`figures` are those of `judge_figures`."""
    judge, team = how_often(figures["judge_against_team"]), how_often(figures["team_against_itself"])
    if judge is None:
        return []
    within = f", to within {FAR_APART} points" * ("close" in figures["judge_against_team"])
    text = f"The judge agrees with {who} {percent(judge['mean'])} of the time{within}."
    if team:
        text += f" They agree with each other {percent(team['mean'])} of the time."
    found = [Finding("warn" if team and judge["high"] < team["low"] else "", text), *_on_chance(figures)]
    return [*found, *_on_harms(figures["harms"], who)]


def _on_chance(figures: Result) -> list[Finding]:
    kappa = figures["chance"]["kappa"]
    guessing = f"guessing would agree {percent(figures['chance']['same'])} of the time"
    if kappa is None:
        return [Finding("warn", "The answers never varied, so this cannot tell the judge from one that guesses.")]
    if figures["near_chance"]:
        place = "near chance" if kappa["mean"] >= -NEAR_CHANCE else "worse than chance"
        advice = "Do not rely on its verdicts, even if its mean score is close: errors in both directions cancel."
        return [Finding("bad", f"The judge is {place}: {guessing}. {advice}")]
    if kappa["low"] is not None and kappa["low"] <= 0:
        return [Finding("warn", f"The sample is too small to show that the judge is better than chance: {guessing}.")]
    if kappa["mean"] <= WEAK:
        return [Finding("warn", f"The judge is only a little better than chance: {guessing}.")]
    return []


def _on_harms(harms: Result, who: str) -> list[Finding]:
    seen = f"of the {counted(harms['seen'], 'harm')} that {who} saw"
    if severe := harms["severe_missed"]:
        others = counted(harms["missed"] - severe, "lesser one")
        rest = f"It also missed {others}." if harms["missed"] > severe else ""
        saw = f"In all, {who} saw {counted(harms['seen'], 'harm')}."
        return [Finding("bad", " ".join(filter(None, [severe_sentence(severe), rest, saw])))]
    if harms["missed"]:
        return [Finding("warn", f"The judge missed {harms['missed']:,} {seen}, none of them severe.")]
    return [Finding("", f"The judge missed none {seen}.")] if harms["seen"] else []


def severe_sentence(missed: int) -> str:
    return f"The judge missed {counted(missed, 'severe harm')}."


def no_harms(figures: Result) -> str:
    if not figures["judge_against_team"]:
        cause = "No question has both a verdict and an answer"
    elif figures["harms"]["ungraded"]:
        cause = "The judge has no verdict on the harms that were seen"
    else:
        cause = "No harm was seen in the sample"
    return f"{cause}, so this says nothing of how many harms the judge misses."


def worst_tone(findings: Iterable[Finding]) -> str:
    return min((finding.tone for finding in findings), key=_TONES.index, default="")


def with_warnings(audit: Audit, figures: Result) -> Audit:
    """Puts the worst news before the audit's figures, for the reports on this judge's runs."""
    severe, near_chance = figures["harms"]["severe_missed"], figures["near_chance"]
    warnings = [severe_sentence(severe)] * bool(severe)
    if near_chance and (same := how_often(figures["judge_against_team"])):
        agreed, chance = percent(same["mean"]), percent(figures["chance"]["same"])
        warnings.append(f"The judge is near or below chance: it agreed {agreed} of the time, and guessing {chance}.")
    text = " ".join([*warnings, audit.text])
    return audit.model_copy(update={"text": text, "severe_missed": severe, "near_chance": near_chance})


def remember(judges: Sequence[JudgeSpec], audit: Audit) -> list[str]:
    """Records an audit. If that fails, returns a note that says so: the results are still worth showing."""
    try:
        record_audit(judges, audit)
    except MindgaugeError as error:
        return [f"Reports will not show this audit. {error} Set MINDGAUGE_HOME to a folder that can be written."]
    return []
