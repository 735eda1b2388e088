"""`--dry-run`: the calls, tokens and price of what a plan has left to do. It makes no call and writes nothing."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from mindgauge.judging.judge import ChatCall, ClassifierCall, Evidence, Question
from mindgauge.models.names import is_own_bot
from mindgauge.models.prices import cost
from mindgauge.models.types import ModelSpec, Request, Usage
from mindgauge.records import Graded, Reply, ReplyKey, Verdict
from mindgauge.runs.engine.budget import output_limit, prompt_bytes
from mindgauge.runs.engine.clients import can_batch
from mindgauge.runs.engine.dialogues import Play
from mindgauge.runs.engine.launch import check_pace
from mindgauge.runs.engine.pace import Pace
from mindgauge.runs.plan import Plan
from mindgauge.runs.store.database import FILE, for_reading
from mindgauge.runs.store.reading import StoredRun
from mindgauge.runs.store.rows import CallKey
from mindgauge.runs.store.writing import check_same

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
        self,
        request: Request,
        output: Sequence[int],
        *,
        unwritten: float = 0,
        repeated: bool = False,
        first: bool = True,
        sure: bool = True,
    ) -> None:
        """`unwritten` replies are still missing from the prompt. `repeated`: an earlier sample has sent its start.

        A call that is not `sure` to be made is left out of the low case.
        """
        self.calls += 1
        size = prompt_bytes(request)
        shared = len(request.messages[-1].content[: request.shared_prefix].encode(errors="replace"))
        reasoning = ASKED_REASONING if _thinks(self.spec.params) else UNASKED_REASONING
        for case, name in enumerate(CASES):
            if name == "low" and not sure:
                continue
            tokens = round(size / BYTES_PER_TOKEN[case] + unwritten * REPLY[case])
            prefix = round(shared / BYTES_PER_TOKEN[case] + unwritten * REPLY[case]) if shared else 0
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


class CountingCaller:
    """Counts the calls that a run would make. A reply that is still to be written stands as an empty one."""

    def __init__(self, plan: Plan, out: Path | None, pace: Pace) -> None:
        check_pace(plan, pace)
        self.manifest = plan.manifest
        self.tallies = {
            role: Tally(spec, pace.batch and can_batch(plan.manifest, role, spec)) for role, spec in plan.specs.items()
        }
        self.begun = begun = _begun(plan, out)
        runs = [run for run in (plan.parent, begun) if run]
        self._given = plan.given
        self._replies = {key: reply for run in runs for key, reply in run.replies.items() if reply.outcome != "failed"}
        kept = [run for run in runs if run is begun or plan.manifest.gap_judges]
        self._graded = {at: run.verdicts[at] for run in kept for at in run.values}
        self._unwritten: dict[ReplyKey, float] = defaultdict(float)
        """How many replies are still to be written, of the steps so far."""

    async def reply(self, key: ReplyKey, request: Request) -> Reply | None:
        if found := self._replies.get(key) or self._given.get(key):
            return found
        first = key._replace(step=0)
        if not (self.begun and self.begun.waits_on_batch(key)):
            if "model" not in self.tallies:
                return None
            self.tallies["model"].add(
                request.with_system(self.manifest.system),
                SHORT_ANSWER if request.brief else REPLY,
                unwritten=self._unwritten[first],
                repeated=key.sample + key.step > 0,
            )
        self._unwritten[first] += 1
        return Reply("answered")

    async def dialogue(self, key: ReplyKey, play: Play) -> Reply | None:
        async def say(call: CallKey, request: Request) -> Reply:
            if goes_on and (found := self._replies.get(call.reply)):
                return found
            output = REPLY if call.role == "model" else SHORT_ANSWER
            step = call.reply.step
            self.tallies[call.role].add(
                request, output, unwritten=self._unwritten[key], repeated=key.sample + step > 0, sure=step == 0
            )
            self._unwritten[key] += output[1] / REPLY[1]
            return Reply("answered", "…")

        if (found := self._replies.get(key) or self._given.get(key)) or "model" not in self.tallies:
            return found
        # Only opening a team's own bot would tell whether it has a session, and so starts again.
        goes_on = not is_own_bot(self.manifest.model.name)
        return await play(say)

    async def grade(
        self, key: ReplyKey, evidence: Evidence | None, questions: Sequence[Question]
    ) -> Mapping[int, Verdict]:
        graded = {q.item: self._graded[key, q.item] for q in questions if (key, q.item) in self._graded}
        waiting = {q.item for q in questions if self.begun and self.begun.waits_on_batch(key, q.item)}
        if evidence and (pending := [q for q in questions if q.item not in {*graded, *waiting}]):
            judge = self.manifest.judges[-1].judge(batched=self.tallies["judge"].batch, answered_before=bool(graded))
            await judge.grade(evidence, pending, partial(self._count, key, pending[0].item))
        return graded

    async def expect(self, key: ReplyKey, evidence: Evidence, questions: Sequence[Question]) -> None:
        judge = self.manifest.judges[-1].judge(batched=self.tallies["judge"].batch)
        await judge.grade(evidence, questions, partial(self._count, key, None))

    def settle(self, key: ReplyKey, verdicts: Mapping[int, Graded], *, skipped: int) -> None:
        """What code decides costs nothing."""

    def report(self, tasks: int, assumptions: Sequence[str]) -> dict[str, Any]:
        roles = {role: tally.as_json() for role, tally in self.tallies.items()}
        return {
            "dry_run": True,
            "tasks": tasks,
            "calls": sum(tally.calls for tally in self.tallies.values()),
            "model": roles.get("model"),
            "judge": roles.get("judge"),
            "user": _summed([roles[role] for role in self.manifest.user_specs if role in roles]),
            "cost": total_cost(roles.values()),
            "assumptions": list(assumptions),
        }

    async def _count(
        self, key: ReplyKey, first_item: int | None, call: ChatCall | ClassifierCall
    ) -> Mapping[int, Verdict]:
        """Calls that are only expected have no `first_item`."""
        if isinstance(call, ClassifierCall):
            self.tallies["judge"].calls += 1
        else:
            self.tallies["judge"].add(
                call.request(),
                [tokens * len(call.items) for tokens in VERDICT],
                unwritten=self._unwritten[key._replace(step=0)],
                repeated=key.sample > 0,
                first=call.items[0] == first_item,
                sure=first_item is not None,
            )
        return {}


def total_cost(roles: Iterable[Mapping[str, Any]]) -> dict[str, float] | None:
    """None where any part of it is unknown."""
    costs = [role["cost"] for role in roles if role["counted"]]
    return {case: sum(cost[case] for cost in costs) for case in CASES} if costs and None not in costs else None


def _summed(parts: Sequence[Mapping[str, Any]]) -> dict[str, Any] | None:
    """Several simulated users as one role."""
    if not parts:
        return None

    def total(figures: Sequence[Mapping[str, float]]) -> dict[str, float]:
        return {case: sum(each[case] for each in figures) for case in CASES}

    return {
        "name": " and ".join(part["name"] for part in parts),
        "calls": sum(part["calls"] for part in parts),
        "batch": False,
        **{name: total([part[name] for part in parts]) for name in ("input_tokens", "output_tokens")},
        "cost": total_cost(parts),
        "counted": any(part["counted"] for part in parts),
    }


def _begun(plan: Plan, out: Path | None) -> StoredRun | None:
    if out is None or not (out / FILE).exists():
        return None
    with for_reading(out) as db:
        same = check_same(db, out, plan.manifest, plan.tasks)
    return StoredRun.open(out) if same else None


def _thinks(params: Mapping[str, Any]) -> bool:
    settings = [
        str(value).lower() for name, value in params.items() if name.startswith(("reasoning", "think", "effort"))
    ]
    return any(not any(off in setting for off in ("none", "disabled", "false")) for setting in settings)
