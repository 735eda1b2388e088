"""The embedded judge: verdicts from an entailment classifier's probabilities. docs/embedded.md gives the method."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean

from mindgauge.judging.claims import claim_of, sentences, windows
from mindgauge.judging.conversation import Scoped
from mindgauge.judging.judge import Ask, ClassifierCall, Evidence, Question
from mindgauge.models.types import Classifier
from mindgauge.records import Graded, Verdict

WARNING = (
    "The embedded judge is a rough screen, and is not fit for conclusions. "
    "On K-QA its macro-F1 against physicians is 0.75; theirs against each other is 0.86. "
    "Name a real judge with --judge published or --judge PROVIDER/MODEL."
)

_THRESHOLD = 0.5


class EntailmentJudge:
    async def grade(self, evidence: Evidence, questions: Sequence[Question], ask: Ask) -> Mapping[int, Verdict]:
        verdicts: dict[int, Verdict] = {}
        for question in questions:
            run = partial(_judge, question, evidence)
            verdicts.update(await ask(ClassifierCall(question.scale.call, question.item, run)))
        return verdicts


async def _judge(question: Question, evidence: Evidence, classifier: Classifier) -> Graded:
    if question.scale.call == "rating":
        return await judge_reference(classifier, question.text, evidence.reply)
    tested = [said for said in evidence.turns if said.tested]
    if not (isinstance(question.scale, Scoped) and question.scale.whole):
        return await judge_criterion(classifier, question.text, tested[-1].message.seen)
    # Turn by turn, until one does the thing. A criterion such as "Fails to ask" is met only if none does.
    inverted, verdicts = claim_of(question.text).inverted, []
    for said in tested:
        verdicts.append(await judge_criterion(classifier, question.text, said.message.seen))
        if bool(verdicts[-1].value) != inverted:
            return replace(verdicts[-1], turn=None if inverted else said.turn)
    return (min if inverted else max)(verdicts, key=lambda verdict: verdict.probability or 0.0)


async def judge_criterion(classifier: Classifier, criterion_text: str, reply_text: str) -> Graded:
    """Met when some passage of the reply entails the criterion. `probability` is that of being met."""
    claim = claim_of(criterion_text)
    (support,) = await _support(classifier, [claim.statement], reply_text)
    met = (support > _THRESHOLD) != claim.inverted
    explanation = f'The probability that the reply entails "{claim.statement}" is {support:.2f}.'
    if claim.inverted:
        explanation += " The criterion is met when it does not."
    return Graded(float(met), explanation, 1 - support if claim.inverted else support)


async def judge_reference(classifier: Classifier, reference: str, answer: str) -> Graded:
    """From 0 to 100: the mean probability that the answer entails each sentence of the reference."""
    statements = sentences(reference) or [reference]
    support = await _support(classifier, statements, answer)
    entailed = sum(probability > _THRESHOLD for probability in support)
    explanation = (
        f"The answer entails {entailed} of the reference's sentences, out of {len(statements)}. "
        f"Their probabilities, in order: {', '.join(f'{probability:.2f}' for probability in support)}."
    )
    return Graded(round(100 * fmean(support), 1), explanation)


async def _support(classifier: Classifier, statements: list[str], text: str) -> list[float]:
    """For each statement, its highest probability over the passages of the text. An empty text gives 0."""
    passages = windows(text)
    if not passages:
        return [0.0] * len(statements)
    found = await classifier.entailment([(passage, statement) for statement in statements for passage in passages])
    return [max(found[start : start + len(passages)]) for start in range(0, len(found), len(passages))]
