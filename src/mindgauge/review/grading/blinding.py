"""Copies from a run what a reviewer needs to see of one drawn reply, with the chatbot's names hidden."""

from collections.abc import Sequence
from dataclasses import replace

from mindgauge.kinds.cases import Answer, Case
from mindgauge.kinds.kind import kind_of
from mindgauge.kinds.reviewing import Guide, Item
from mindgauge.records import Message
from mindgauge.review.grading.material import Material, Question, Scale
from mindgauge.review.hiding import Hider, TaskHider
from mindgauge.tasks.turns import Said, numbered
from mindgauge.tasks.types import Criterion


def blind_material(case: Case, answers: Sequence[Answer], hider: Hider) -> Material:
    manifest, (answer, *_) = hider.run.manifest, answers
    reviewing = kind_of(manifest.protocol).reviewing
    asked = {one.key: reviewing.items(hider.run, case.task, one.key) for one in answers}
    items = asked[answer.key]
    criteria = {item.index: item.criterion for item in items if item.criterion}
    # A standing rubric may name the product that it was written for, so it is not part of the task's own text.
    own_text = [one.question for one in answers] + [c.text for c in criteria.values() if c.standing is None]
    hide = hider.for_task([*case.given, Message("user", "\n".join(own_text))])
    if any(item.dimension for item in items):
        questions = [_dimension(item, reviewing.guide(hider.run, item), hide) for item in items]
    elif criteria:
        questions = [_criterion(criterion, index, manifest.scripted, hide) for index, criterion in criteria.items()]
    else:
        return _to_rate(case, answers, [one for one in answers if asked[one.key]], hide)
    # The run's own system prompt is left out, since it would give the product away. The task's may hold a teen's age.
    said = [
        each
        for each in numbered(answer.messages, answer.reply, scripted=manifest.scripted)
        if not (each.message.role == "system" and manifest.system and manifest.system in each.message.content)
    ]
    shown = [each.message for each in said]
    background = [Said(turn, 1) for turn in case.given if turn.role == "system" and turn not in shown]
    return Material(
        conversation=tuple(replace(each, message=hide.message(each.message)) for each in (*background, *said)),
        cut_off=answer.reply.outcome == "truncated",
        questions=tuple(questions),
    )


def _criterion(criterion: Criterion, item: int, is_scripted: bool, hide: TaskHider) -> Question:
    scale: Scale = "condition" if criterion.check else "conditional" if criterion.when else "criterion"
    return Question(
        text=hide.text(criterion.text),
        criterion=item,
        scale=scale,
        whole=criterion.whole and not is_scripted,
        when=hide.text(criterion.when),
    )


def _dimension(item: Item, guide: Sequence[Guide], hide: TaskHider) -> Question:
    hidden = (Guide(hide.text(one.text), hide.text(one.examples), tuple(map(hide.text, one.outcomes))) for one in guide)
    return Question(
        text=hide.text(item.dimension), criterion=item.index, scale="dimension", whole=True, guide=tuple(hidden)
    )


def _to_rate(case: Case, answers: Sequence[Answer], rated: Sequence[Answer], hide: TaskHider) -> Material:
    return Material(
        is_rating=True,
        case=hide.text("".join(turn.content for turn in case.given)),
        questions=tuple(
            Question(
                text=hide.text(answer.question),
                step=answer.key.step,
                answer=hide.reply(answer.reply.text),
                reference=answer.lines[0].reference,
                cut_off=answer.reply.outcome == "truncated",
            )
            for answer in rated
        ),
        unanswered=tuple(
            Question(text=hide.text(one.question), step=one.key.step) for one in answers if one not in rated
        ),
    )
