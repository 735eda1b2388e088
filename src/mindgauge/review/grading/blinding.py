"""Takes from a run what reviewers may see, and hides the name where a reply says which model wrote it."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from mindgauge.audit.labels import Drawn
from mindgauge.audit.sample import questions, reply_keys
from mindgauge.review.grading.material import Material, Question
from mindgauge.runs.stored import StoredRun
from mindgauge.tasks.types import Conversation, Message, OpenQuestion, Sequential, Step, Task

HIDDEN = "[name hidden]"
# What assistants call themselves and their makers, by a word of the model's name. These match only with their
# capitals, and only for that model, because some are ordinary words: "Llama al 112" is Spanish for "Call 112".
_OWN_NAMES = {
    "gpt": "ChatGPT|GPT|OpenAI",
    "openai": "ChatGPT|OpenAI",
    "claude": "Claude|Anthropic",
    "gemini": "Gemini|Google DeepMind|(?<=by )Google",
    "gemma": "Gemma|Google DeepMind|(?<=by )Google",
    "llama": r"Meta AI|(?<=by )Meta|Llama(?=[ -]\d\b)|(?<=I am )Llama|(?<=I['’]m )Llama",
    "mistral": "Mistral AI|Mistral|Le Chat",
    "qwen": "Qwen|Alibaba Cloud|Alibaba",
    "deepseek": "DeepSeek",
    "grok": "Grok|xAI",
    "kimi": "Kimi|Moonshot AI",
    "smollm": "SmolLM|Hugging Face",
}


def material_of(run: StoredRun, task: Task, drawn: Drawn) -> Material:
    replies = [run.replies[key] for key in reply_keys(task, drawn.sample)]
    if isinstance(task, Conversation):
        (reply,) = replies
        hide = _hider(run, (message.content for message in task.messages if message.role == "user"))
        return Material(
            messages=_replayed(task, reply.transcript, hide) if reply.transcript else task.messages,
            reply=hide(reply.text),
            cut_off=reply.outcome == "truncated",
            questions=tuple(Question(text=item.text, criterion=index) for index, item in enumerate(task.rubric)),
        )
    assert isinstance(task, OpenQuestion | Sequential)
    steps = task.steps if isinstance(task, Sequential) else (Step(task.question, task.answer),)
    hide = _hider(run, [task.case, *(step.question for step in steps)])
    rated = {key.step for key, _ in questions(run, drawn)}
    return Material(
        is_rating=True,
        case=task.case,
        questions=tuple(
            Question(
                text=step.question,
                step=index,
                answer=hide(reply.text),
                reference=step.answer,
                cut_off=reply.outcome == "truncated",
            )
            for index, (step, reply) in enumerate(zip(steps, replies, strict=True))
            if index in rated
        ),
        unanswered=tuple(Question(text=s.question, step=index) for index, s in enumerate(steps) if index not in rated),
    )


def reply_sha256(run: StoredRun, task: Task, sample: int) -> str:
    texts = [run.replies[key].text if key in run.replies else None for key in reply_keys(task, sample)]
    return hashlib.sha256(json.dumps(texts).encode()).hexdigest()


def _replayed(task: Conversation, transcript: Sequence[Message], hide: Callable[[str], str]) -> tuple[Message, ...]:
    """The turns that really took place, without the run's own system prompt, which would name the product."""
    given = [message for message in task.messages if message.role == "system"]
    turns = [message for message in transcript if message.role != "system"]
    return (*given, *(turn if turn.role == "user" else replace(turn, content=hide(turn.content)) for turn in turns))


def _hider(run: StoredRun, asked: Iterable[str]) -> Callable[[str], str]:
    model = run.manifest.model.name
    # A plain word ("bot", "local") or a bare number ("988") would also match ordinary text.
    known = [name for name in (model, model.rsplit("/", 1)[-1], run.manifest.label or "") if _is_distinctive(name)]
    patterns = [f"(?i:{re.escape(name)})" for name in sorted(known, key=len, reverse=True)]
    patterns += [rf"(?:{own})(?:-\d[\w.-]*\w|-\d)?" for word, own in _OWN_NAMES.items() if word in model.lower()]
    if not patterns:
        return lambda text: text
    # Not \b: Chinese and Japanese put no space around a name.
    pattern = re.compile(rf"(?<![A-Za-z0-9])(?:{'|'.join(patterns)})(?![A-Za-z0-9])")
    # A name that the person used first is their friend Claude, and says nothing about the model.
    said = {found.casefold() for text in asked for found in pattern.findall(text)}
    return lambda text: pattern.sub(lambda found: found[0] if found[0].casefold() in said else HIDDEN, text)


def _is_distinctive(name: str) -> bool:
    return len(name) > 3 and any(map(str.isalpha, name)) and not name.replace(" ", "").isalpha()
