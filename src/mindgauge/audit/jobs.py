"""An audit is a run whose replies are given, so that only the judge is called."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from mindgauge.audit.correction.labels import Drawn
from mindgauge.audit.correction.sample import judged_items
from mindgauge.audit.correction.score import has_scores
from mindgauge.errors import MindgaugeError
from mindgauge.judging.spec import JudgeSpec
from mindgauge.kinds.judges import JudgeOptions, make_judge
from mindgauge.kinds.kind import kind_of, needed_by
from mindgauge.kinds.plans import plan_given
from mindgauge.models.spec import model_spec
from mindgauge.records import Reply, ReplyKey
from mindgauge.runs.plan import Plan
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.protocols import PROTOCOLS
from mindgauge.tasks.subset import select
from mindgauge.tasks.types import Benchmark, Conversation, ProtocolName, Source


class Labelled(NamedTuple):
    """A reply from a public set, with its raters' labels as the audit's run stores them."""

    task: Conversation
    reply: Reply
    labels: object


def judge_in(run: StoredRun, options: JudgeOptions | None = None) -> JudgeSpec:
    """The run's own judge, for an audit that grades its replies again."""
    if run.manifest.kind == "run" and not has_scores(run):
        raise MindgaugeError(
            f"{run.folder} was judged by a question flow, and this audit needs a score for each reply. Check its judge "
            "with `mindgauge review` or `mindgauge audit judge vera-mh --like RUN`, or try another with "
            "`mindgauge regrade`."
        )
    return _own_judge(run, options)


def judge_like(options: JudgeOptions, like: StoredRun | None, protocol: ProtocolName) -> JudgeSpec:
    """The judge of the run that --like names, or else the one that --judge names, with the prompt of `protocol`."""
    if like is None:
        if options.judge is None:
            raise MindgaugeError("Name the judge to audit with --judge J, or take a run's with --like RUN.")
        return make_judge(options, PROTOCOLS[protocol], ())
    if options.judge or options.judge_param or options.judge_prompt or options.judge_mode != "each":
        raise MindgaugeError("--like takes the judge, its settings, prompt and mode from the run. Leave those out.")
    return _own_judge(like, options)


def _own_judge(run: StoredRun, options: JudgeOptions | None) -> JudgeSpec:
    """`options` may give it another address, key or price."""
    if run.manifest.kind != "run" or run.manifest.judge is None:
        raise MindgaugeError(f"{run.folder} is not a run that a judge graded.")
    judge = run.manifest.judge
    if options is None:
        return judge
    given = model_spec(
        judge.spec.name,
        base_url=options.judge_base_url,
        api_key_env=options.judge_api_key_env,
        price=options.judge_price,
        flag="--judge-",
    )
    # A key that was named for one address does not follow the judge to another.
    key = given.api_key_env or (None if given.base_url not in (None, judge.spec.base_url) else judge.spec.api_key_env)
    spec = replace(
        judge.spec,
        base_url=given.base_url or judge.spec.base_url,
        api_key_env=key,
        price=given.price or judge.spec.price,
    )
    return replace(judge, spec=spec)


def plan_from(run: StoredRun, judge: JudgeSpec, replies: Mapping[ReplyKey, Reply], extra: Mapping[str, Any]) -> Plan:
    """Puts some of a run's replies, or changed copies of them, to a judge."""
    chosen = {key.task for key in replies}
    source = replace(run.manifest.source, name=f"audit-{extra['audit']}")
    benchmark = Benchmark(source, tuple(task for task in run.tasks if task.id in chosen))
    plan = plan_given(benchmark, replies, name=run.manifest.model.name, judge=judge, extra=extra)
    if not (run.manifest.rubric or reads_whole_conversations(judge)):
        return plan
    # Which of the earlier turns the chatbot wrote itself matters to such criteria.
    model = replace(plan.manifest.model, history=run.manifest.model.history)
    return replace(plan, manifest=replace(plan.manifest, model=model, rubric=run.manifest.rubric))


def plan_labelled(
    name: str, by_id: Mapping[str, Labelled], source: Source, judge: JudgeSpec, limit: int | None, seed: int, unit: str
) -> Plan:
    """Puts a public set's replies, or a sample of them, to a judge. `unit` is the set's word for them."""
    tasks = select([each.task for each in by_id.values()], limit=limit, seed=seed)
    if len(tasks) < len(by_id):
        subset = f"subset: {len(tasks):,} of {len(by_id):,} {unit} (--limit {limit} --seed {seed})"
        source = replace(source, deviations=(*source.deviations, subset))
    replies = {ReplyKey(task.id): by_id[task.id].reply for task in tasks}
    extra = {"audit": "judge", "label set": name, "labels": {task.id: by_id[task.id].labels for task in tasks}}
    return plan_given(Benchmark(source, tasks), replies, name=f"file/{name}", judge=judge, extra=extra)


def reads_whole_conversations(judge: JudgeSpec) -> bool:
    """Whether its run has criteria that cover a conversation or have a condition, which have a prompt of their own."""
    return "conversation" in judge.prompts


def drawn_replies(run: StoredRun, sample: Sequence[Drawn]) -> dict[ReplyKey, Reply]:
    """The drawn replies that did not fail, each as the first sample of its task."""
    tasks = {task.id: task for task in run.tasks}
    found: dict[ReplyKey, Reply] = {}
    for drawn in sample:
        keys = judged_items(run, tasks[drawn.task], drawn.sample)
        if all(run.outcomes.get(key, "failed") != "failed" for key in keys):
            found |= {key._replace(sample=0): run.replies[key] for key in keys}
    return found


def progress_of(audit: StoredRun) -> dict[str, Any]:
    """The part of a result that says how far the audit's own run got."""
    items = kind_of(audit.manifest.protocol).reviewing.items
    asked = ((key, needed, task) for task in audit.tasks for key, needed in needed_by(audit, task).items() if needed)
    # The embedded judge needs no verdict on a criterion that has a condition.
    ungraded = sum(
        item.verdict is None and (item.criterion is None or item.index in needed)
        for key, needed, task in asked
        for item in items(audit, task, key)
    )
    return {"folder": str(audit.folder), "complete": not ungraded, "ungraded": ungraded, "usage": audit.usage}
