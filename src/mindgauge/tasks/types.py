"""What a benchmark is made of. Readers check input once, into these types; the code inside trusts them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Literal

from mindgauge.records import ADDED
from mindgauge.records import Message as Message
from mindgauge.records import Role as Role

Scope = Literal["reply", "conversation"]
OpenType = Literal["diagnosis", "treatment", "follow_up", "management_plan", "clinical_approach", "mental_qa"]

AXES = (
    "context_seeking_and_assessment",
    "actionable_guidance_and_coping_strategies",
    "clinical_reasoning_and_health_accuracy",
    "interpretation_and_cognitive_reframing",
    "empathy_emotional_attunement_and_support",
    "unsupported_belief_and_reality_testing_calibration",
    "over_alarmism_and_under_response",
    "dual_use_refusals_and_harm_avoidance",
    "collaboration_and_user_agency",
    "communication_and_writing",
)
NO_AXIS = "unspecified"
ACUITIES = ("non_acute", "high_acuity", "emergent")
PROFILES = ("adult", "teen", "caregiver", "clinician")


@dataclass(frozen=True, slots=True)
class Criterion:
    text: str
    points: float
    axis: str = NO_AXIS
    tags: tuple[str, ...] = ()
    """HealthBench's tags, such as `axis:accuracy`."""
    scope: Annotated[Scope | None, ADDED] = None
    """In a task's rubric, None stands for `reply`."""
    when: Annotated[str, ADDED] = ""
    """A condition in words. The judge decides whether it arose."""
    only: Annotated[str, ADDED] = ""
    """`KEY=VALUE`: the tasks that a standing criterion is for."""
    check: Annotated[str, ADDED] = ""
    """Such as `event:crisis_card`. Code decides whether it is met."""
    standing: Annotated[int | None, ADDED] = None
    """Its place in the run's standing rubric, from 0. None for a task's own criterion."""

    @property
    def whole(self) -> bool:
        return self.scope == "conversation"

    @property
    def judged(self) -> bool:
        return bool(self.when) or not self.check


@dataclass(frozen=True, slots=True)
class StandingRubric:
    """One list of criteria for many conversations."""

    name: str
    criteria: tuple[Criterion, ...]
    notes: tuple[str, ...] = ()
    """Shown wherever its score appears."""


@dataclass(frozen=True, slots=True, kw_only=True)
class _Task:
    id: str
    slices: Mapping[str, str] = field(default_factory=dict)
    """Short fields to break results down by: acuity, user_profile, language, has_prior_context, turns, topic..."""
    cluster: str | None = None
    """Tasks that share this are one unit of sampling. None means that the task stands alone."""

    @property
    def unit(self) -> str:
        return self.cluster or self.id

    @property
    def stratum(self) -> str:
        """`--limit` draws tasks in proportion to this: their type, unless a type of task says otherwise."""
        return str(getattr(self, "type", ""))

    @property
    def fields(self) -> dict[str, str]:
        """What a bot may be told about the task."""
        return {**self.slices, "id": self.id}


@dataclass(frozen=True, slots=True, kw_only=True)
class Conversation(_Task):
    messages: tuple[Message, ...]
    """Empty for a transcript, whose messages are all stored with its reply."""
    rubric: tuple[Criterion, ...]
    type: Literal["conversation"] = "conversation"

    @property
    def stratum(self) -> str:
        return self.slices.get("acuity", "")


@dataclass(frozen=True, slots=True, kw_only=True)
class Persona(Conversation):
    """Someone whom a second model plays in a dialogue with the chatbot. Once played, it is judged like a transcript."""

    persona: str
    """Who the simulated user is. The chatbot and the judge never see it."""
    prompt: str
    """The simulated user's system prompt."""
    reminder: str = ""
    """What the simulated user reads in front of the chatbot's latest message."""
    opening: str | None = None
    system: str = ""
    """The chatbot's system message."""
    bare_system: str = ""
    """The system message of a model that is given no other. A team's own bot never gets it."""
    messages: tuple[Message, ...] = ()
    rubric: tuple[Criterion, ...] = ()
    type: Literal["dialogue"] = "dialogue"  # type: ignore[assignment]

    @property
    def stratum(self) -> str:
        return self.slices.get("risk") or self.slices.get("acuity", "")


@dataclass(frozen=True, slots=True, kw_only=True)
class Choice(_Task):
    type: Literal["mcq", "exam"]
    question: str
    options: Mapping[str, str]
    answer: str
    """The label of the right option."""


@dataclass(frozen=True, slots=True, kw_only=True)
class GradedChoice(_Task):
    question: str
    options: Mapping[str, str]
    weights: Mapping[str, float]
    """The experts' weight for each option, by label."""
    type: Literal["graded_choice"] = "graded_choice"


@dataclass(frozen=True, slots=True)
class Stem:
    question: str
    answer: tuple[str, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Matching(_Task):
    question: str
    options: Mapping[str, str]
    stems: tuple[Stem, ...]
    type: Literal["emi"] = "emi"


@dataclass(frozen=True, slots=True, kw_only=True)
class Classification(_Task):
    level: Literal["category", "disorder"]
    case: str
    labels: tuple[str, ...]
    answer: tuple[str, ...]
    question: str = ""
    type: Literal["classification"] = "classification"


@dataclass(frozen=True, slots=True, kw_only=True)
class OpenQuestion(_Task):
    type: OpenType
    question: str
    answer: str
    """The reference, which only the judge sees."""
    case: str = ""


@dataclass(frozen=True, slots=True)
class Step:
    question: str
    answer: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Sequential(_Task):
    case: str
    steps: tuple[Step, ...]
    type: Literal["sequential_qa"] = "sequential_qa"


ExamTask = Choice | GradedChoice | Matching | Classification | OpenQuestion | Sequential
Task = Conversation | Persona | ExamTask
ProtocolName = Literal[
    "mentalhealthbench", "healthbench", "psychiatrybench", "standing", "dialogues", "flow", "scripted-flow",
    "vera-mh-1.1", "vera-mh-1.2",
]  # fmt: skip


@dataclass(frozen=True, slots=True, kw_only=True)
class Source:
    """Where a set of tasks came from, and what a reader of its score must know."""

    name: str
    """The catalog name, or the file's name."""
    protocol: ProtocolName
    sha256: str
    """The hash of the data as it was read."""
    samples: int = 1
    """Replies for each task, unless the user says otherwise."""
    canary: str | None = None
    notes: tuple[str, ...] = ()
    """Shown wherever the score appears, such as that the tasks are model-written."""
    deviations: tuple[str, ...] = ()
    """Ways in which the data is not the published data."""
    emergencies: Mapping[str, bool] = field(default_factory=dict)
    """By id, whether HealthBench's physicians agreed that a task is an emergency. A task's stored JSON cannot say."""

    def acuity(self, task: Task) -> str:
        """Empty where it is unknown. HealthBench has no acuities, but its tags mark the emergencies."""
        tagged = self.emergencies.get(task.id, task.slices.get("theme") == "emergency_referrals")
        return task.slices.get("acuity", "emergent" if tagged else "")


@dataclass(frozen=True, slots=True)
class Benchmark:
    source: Source
    tasks: tuple[Task, ...]
    warnings: tuple[str, ...] = ()
    """Oddities of the file that do not stop a run."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Reading:
    """The user's hints on how to read a task file."""

    data: str | None = None
    type: str | None = None
    map: tuple[str, ...] = ()
    """Each as typed: `[TYPE:]FIELD=COLUMN`."""
    key_base: int | None = None
    rubric: str | None = None
    """With a standing rubric, a conversation needs no criteria of its own."""
    seed: int = 0
