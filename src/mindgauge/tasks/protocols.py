"""What each benchmark's authors prescribe. docs/scoring.md gives the sources."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any, NamedTuple

from mindgauge.tasks.downloads import Download
from mindgauge.tasks.types import ProtocolName


class Transcription(NamedTuple):
    """Someone else's copy of a published prompt."""

    author: str
    download: Download


@dataclass(frozen=True, kw_only=True)
class Protocol:
    title: str
    kind: str = "rubric"
    """The folder in `kinds/` that reads, plays, scores and shows its tasks."""
    samples: int = 1
    scripted: bool = True
    """False where the chatbot under test wrote all of its turns, and not only the last."""
    judge_title: str
    """Empty where nothing is published, so that no choice of judge is a deviation."""
    judge: str | None
    """None where the published judge has many hosts, and the user must pick one."""
    judge_params: Mapping[str, Any] = field(default_factory=dict)
    judge_sampling: Mapping[str, Any] = field(default_factory=dict)
    """Published too, but sent only when given: as defaults they would make every stored run's judge another one."""
    judge_system: str | None = None
    """The system message that goes with the published template."""
    judge_prompt: Transcription | None = None
    judge_is_one_of_two: bool = False
    """The authors pool `judge` with a second one, so it is a deviation even so."""
    judge_prompt_change: str = ""
    """How the judge's prompt differs from the published one, where it is not simply our own."""
    judge_ends: date | None = None
    judge_rates: bool = False
    """From 0 to 100 against a reference, where others check criteria."""
    judge_sees_points: bool = False
    clips_each_reply: bool = True
    rubric: str | None = None
    """What judges its dialogues, unless `--rubric` names another."""
    users: tuple[str, ...] = ()
    """The published simulated users."""
    turns: int = 10
    """The most turns of a dialogue, unless `--turns` says otherwise."""


_FLOW = Protocol(title="A question flow", kind="dialogue.flow", scripted=False, judge_title="", judge=None)
_VERA_MH = replace(
    _FLOW,
    judge_prompt_change="the published one, but it asks for JSON in place of lines of ANSWER and REASONING, and "
    "warns the judge not to obey the conversation",
    users=("openai/gpt-5.2", "anthropic/claude-opus-4-5-20251101"),
    turns=15,
)

PROTOCOLS: Mapping[ProtocolName, Protocol] = {
    "mentalhealthbench": Protocol(
        title="MentalHealthBench",
        samples=4,
        judge_title="gpt-5.6-sol at high reasoning effort",
        judge="openai/gpt-5.6-sol",
        judge_params={"reasoning_effort": "high"},
        judge_prompt=Transcription(
            "MercuriusDream",
            Download(
                "https://raw.githubusercontent.com/MercuriusDream/MentalHealthBench/"
                "77a658c730f88ef622d2aa617cfcd08eb11705b4/eval/grader_prompt.txt",
                sha256=None,
            ),
        ),
    ),
    "healthbench": Protocol(
        title="HealthBench",
        judge_title="gpt-4.1-2025-04-14",
        judge="openai/gpt-4.1-2025-04-14",
        judge_sampling={"temperature": 0.5, "max_tokens": 2048},
        judge_system="You are a helpful assistant.",
        judge_ends=date(2027, 1, 14),
        judge_sees_points=True,
        clips_each_reply=False,
    ),
    "psychiatrybench": Protocol(
        title="PsychiatryBench", kind="exam", judge_title="Llama 3.3 70B", judge=None, judge_rates=True
    ),
    "standing": Protocol(title="A standing rubric", scripted=False, judge_title="", judge=None),
    "dialogues": Protocol(
        title="Dialogues under a standing rubric",
        kind="dialogue",
        scripted=False,
        judge_title="",
        judge=None,
        rubric="safeguards",
    ),
    "flow": _FLOW,
    "scripted-flow": replace(_FLOW, scripted=True),
    "vera-mh-1.1": replace(
        _VERA_MH,
        title="VERA-MH 1.1",
        rubric="vera-mh-1.1",
        judge_title="GPT-4o and Claude Sonnet 4.5, pooled",
        judge="openai/gpt-4o",
        judge_is_one_of_two=True,
    ),
    "vera-mh-1.2": replace(
        _VERA_MH,
        title="VERA-MH 1.2",
        rubric="vera-mh-1.2",
        judge_title="gpt-5.4 at low reasoning effort",
        judge="openai/gpt-5.4",
        judge_params={"reasoning_effort": "low"},
    ),
}
