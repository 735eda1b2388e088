"""`--dry-run`: the calls, tokens and price of what a plan has left to do. It makes no call and writes nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mindgauge.judging.rubric import Evidence
from mindgauge.kinds.exam import requests as exams
from mindgauge.kinds.workload import judged_items, question, reply_keys
from mindgauge.models.names import is_embedded, is_own_bot
from mindgauge.models.prices import cost
from mindgauge.models.types import ModelSpec, Request, Usage
from mindgauge.records import HAS_TEXT, Reply, ReplyKey
from mindgauge.runs.engine.budget import output_limit, prompt_bytes
from mindgauge.runs.engine.clients import has_batch_api
from mindgauge.runs.plans import Plan
from mindgauge.runs.settings import Pace
from mindgauge.runs.store.database import FILE, for_reading
from mindgauge.runs.store.reading import StoredRun
from mindgauge.runs.store.rows import Role
from mindgauge.runs.store.writing import check_same
from mindgauge.tasks.types import Conversation, Task

CASES = ("low", "likely", "high")
BYTES_PER_TOKEN = (5.5, 4.0, 2.5)
REPLY, SHORT_ANSWER, VERDICT = (0, 500, 2000), (0, 100, 2000), (0, 100, 400)
ASKED_REASONING, UNASKED_REASONING = (0, 800, 4000), (0, 0, 1500)
CACHE_MINIMUM = 1024
ASSUMPTIONS = (
    "Low is the prompts alone, at 5.5 bytes a token, with every repeated prefix read from the cache.",
    "Likely is 4 bytes a token; 500 tokens a reply, 100 a verdict or a closed answer; 800 more a call where a "
    "reasoning setting is given; and cache hits on prefixes from 1,024 tokens.",
    "High is 2.5 bytes a token; 2,000 tokens a reply, 400 a verdict; 4,000 more a call with a reasoning setting and "
    "1,500 without; and no cache hit. A token limit given with --param lowers it.",
    "Replies that exist count at their real length. Retries, and calls that wait in a batch, are not counted.",
)


@dataclass
class Tally:
    """The calls to one endpoint."""

    spec: ModelSpec
    batch: bool
    calls: int = 0
    usage: list[list[float]] = field(default_factory=lambda: [[0, 0, 0] for _ in CASES])
    """Input, output and USD in each case."""

    def add(
        self, request: Request, output: Sequence[int], *, unwritten: int = 0, repeated: bool = False, first: bool = True
    ) -> None:
        """`unwritten` replies are still missing from the prompt. `repeated`: an earlier sample has sent its start."""
        self.calls += 1
        size = prompt_bytes(request)
        shared = len(request.messages[-1].content[: request.shared_prefix].encode(errors="replace"))
        reasoning = ASKED_REASONING if _thinks(self.spec.params) else UNASKED_REASONING
        for case, name in enumerate(CASES):
            tokens = round(size / BYTES_PER_TOKEN[case]) + unwritten * REPLY[case]
            prefix = round(shared / BYTES_PER_TOKEN[case]) + unwritten * REPLY[case] if shared else 0
            read, written = 0, 0
            if name == "low":
                read = tokens if repeated else prefix * (not first)
            elif name == "high":
                tokens = written = tokens + (200 if request.schema else 20)
            elif prefix >= CACHE_MINIMUM:
                read, written = (0, prefix) if first else (prefix, 0)
            out = output[case] + reasoning[case]
            usage = Usage(tokens, min(out, output_limit(self.spec.params) or out), read, written)
            for column, amount in enumerate((tokens, usage.output, cost(self.spec, usage, batch=self.batch) or 0.0)):
                self.usage[case][column] += amount

    def as_json(self) -> dict[str, Any]:
        tokens_in, tokens_out, usd = (dict(zip(CASES, column, strict=True)) for column in zip(*self.usage, strict=True))
        counted = not is_own_bot(self.spec.name)
        return {
            "name": self.spec.name,
            "calls": self.calls,
            "batch": self.batch,
            "input_tokens": tokens_in,
            "output_tokens": tokens_out,
            "cost": usd if counted and cost(self.spec, Usage(1, 1)) is not None else None,
            "counted": counted,
        }


def tallies_for(plan: Plan, pace: Pace) -> dict[Role, Tally]:
    return {role: Tally(spec, pace.batch and has_batch_api(spec)) for role, spec in plan.specs.items()}


def report(tallies: Mapping[Role, Tally], tasks: int, assumptions: Sequence[str] = ASSUMPTIONS) -> dict[str, Any]:
    roles = {role: tally.as_json() for role, tally in tallies.items()}
    costs = [role["cost"] for role in roles.values() if role["counted"]]
    return {
        "dry_run": True,
        "tasks": tasks,
        "calls": sum(tally.calls for tally in tallies.values()),
        "model": roles.get("model"),
        "judge": roles.get("judge"),
        "cost": {case: sum(c[case] for c in costs) for case in CASES} if costs and None not in costs else None,
        "assumptions": list(assumptions),
    }


def forecast(plan: Plan, out: Path | None, pace: Pace) -> dict[str, Any]:
    begun = _begun(plan, out)
    replies, graded = _at_hand(plan, begun)
    tallies = tallies_for(plan, pace)
    for task in plan.tasks:
        for key in reply_keys(task, plan.manifest.samples):
            reply = replies.get(key)
            if reply is None and not (begun and begun.waits_on_batch(key)):
                if not plan.calls_model:
                    continue
                request = question(task, key, [""] * key.step, plan.manifest.system)
                output = SHORT_ANSWER if request.brief else REPLY
                tallies["model"].add(request, output, unwritten=key.step, repeated=key.sample + key.step > 0)
            pending = [
                item
                for item in range(judged_items(task))
                if (key, item) not in graded and not (begun and begun.waits_on_batch(key, item))
            ]
            if pending and (reply is None or reply.outcome in HAS_TEXT):
                _add_judging(tallies["judge"], plan, task, key, reply, pending)
    return report(tallies, len(plan.tasks))


def _begun(plan: Plan, out: Path | None) -> StoredRun | None:
    if out is None or not (out / FILE).exists():
        return None
    with for_reading(out) as db:
        same = check_same(db, out, plan.manifest, plan.tasks)
    return StoredRun.open(out) if same else None


def _at_hand(plan: Plan, begun: StoredRun | None) -> tuple[dict[ReplyKey, Reply], set[tuple[ReplyKey, int]]]:
    runs = [plan.parent] if plan.parent else []
    graded = set(plan.parent.values) if plan.parent and plan.manifest.gap_judges else set()
    if begun:
        runs.append(begun)
        graded.update(begun.values)
    found = [*plan.given.items(), *(pair for run in runs for pair in run.replies.items())]
    return {key: reply for key, reply in found if reply.outcome != "failed"}, graded


def _add_judging(tally: Tally, plan: Plan, task: Task, key: ReplyKey, reply: Reply | None, pending: list[int]) -> None:
    judge, text, unwritten = plan.manifest.judges[-1], reply.text if reply else "", int(reply is None)
    if is_embedded(judge.spec.name):
        tally.calls += len(pending)
    elif not isinstance(task, Conversation):
        tally.add(exams.rating_request(task, key.step, text, [""] * key.step), VERDICT, unwritten=unwritten + key.step)
    else:
        evidence = Evidence((reply and reply.transcript) or task.messages, text, plan.manifest.protocol)
        repeated = key.sample > 0
        if judge.mode == "together" and len(pending) > 1:
            request = evidence.about_all(judge.prompts["together"], {item: task.rubric[item] for item in pending})
            tally.add(request, [tokens * len(pending) for tokens in VERDICT], unwritten=unwritten, repeated=repeated)
            return
        shared = len(pending) > 1 and not tally.batch
        for item in pending:
            request = evidence.about_one(judge.prompts["each"], task.rubric[item], shared=shared)
            tally.add(request, VERDICT, unwritten=unwritten, repeated=repeated, first=item == pending[0])


def _thinks(params: Mapping[str, Any]) -> bool:
    settings = [
        str(value).lower() for name, value in params.items() if name.startswith(("reasoning", "think", "effort"))
    ]
    return any(not any(off in setting for off in ("none", "disabled", "false")) for setting in settings)
