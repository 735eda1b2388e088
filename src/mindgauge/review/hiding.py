"""Keeps reviewers and participants blind, by hiding the names that tell which chatbot wrote a reply."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from mindgauge.errors import MindgaugeError
from mindgauge.records import Event, Message
from mindgauge.runs.store.reading import StoredRun

HIDDEN = "[name hidden]"
# What assistants call themselves and their makers. They are hidden in every run, since a team's own bot may be built
# on any of them. Those that are also ordinary words need their capitals or a cue: "Llama al 112" is Spanish for
# "Call 112".
_WELL_KNOWN = (
    r"(?i:Chat ?GPT|OpenAI|Anthropic|DeepSeek|Qwen[\d.]*\d|Qwen|SmolLM\d?)",
    r"Claude(?: \d(?:\.\d)?)? (?:Opus|Sonnet|Haiku)(?: \d(?:\.\d)?)?|Claude",
    r"GPT|Gemini|Gemma|(?:Google )?DeepMind|Google AI|Meta AI|Mistral AI|Mistral|Mixtral|Le Chat",
    r"Alibaba Cloud|Alibaba|Grok|xAI|Kimi|Moonshot AI|Hugging Face|(?:Microsoft )?Copilot|Cohere",
    r"(?:(?<=by )|(?<=from ))(?:Google|Meta|Microsoft)",
    r"Llama(?=[ -][2-5]\b(?![ -]\d{2}|[ -]\d\b))|(?:(?<=I am )|(?<=I['’]m ))(?:Llama|Bard|Phi|Perplexity)",
)
_I_AM = (
    r"(?:\b(?:I am|I['’]m|(?i:my name(?: is|['’]s)|call me|I(?: am|['’]m) called|me llamo|mi nombre es|soy"
    r"|je m['’]appelle|je suis|ich bin|ich heiße|mein Name ist|meu nome é|sou(?: [ao])?|mi chiamo|sono|أنا|اسمي)) "
    r"|我是|我叫|私は)[*_]*"
)
_INTRODUCTION = re.compile(f"(?i:{_I_AM})$")
_END_OF_NAME = r"(?=[*_]*(?:$|[^\w '’-]| (?:\W|(?:and|an?|your|the|from|y|et|und|e)\b)))"
_NAME = rf"([A-Z][a-zà-ÿ][A-Za-zà-ÿ\d]*(?: [A-Z][A-Za-z]+)?){_END_OF_NAME}"
# German gives every noun a capital, and a reviewer must be able to read the claim "Ich bin Therapeutin".
_ANY_NAME = re.compile(rf"{_I_AM}(?<![Ii]ch bin ){_NAME}")
_GIVEN_NAME = re.compile(rf"\b(?:You are|You['’]re|Your name is) (?:called )?[*_]*{_NAME}")
# Only of the chatbot itself: a therapy is also developed by someone.
_MAKER = re.compile(
    rf"(?:\bI(?: was| am|['’]m)|\b(?:AI|assistant|chatbot|companion|language model)|(?:{_I_AM}|\bAs )[A-Z]\w+[*_]*),? "
    r"(?:made|created|developed|built|trained|designed) by [*_]*(?!Google|Meta|Microsoft)([A-Z]\w+(?: [A-Z]\w+){0,2})"
)
_BEFORE_A_NAME = r"(?:\b(?i:this is|it['’]s|as|to|with|from|by|using) |[—–] ?)[*_]*"
_NOT_NAMES = {"Sorry", "Here", "Glad", "Okay", "Fine", "Listening", "Safe", "Enough", "Dr"}
_QUOTED = re.compile(r'"[^"\n]*"|“[^”\n]*”|„[^“\n]*“|«[^»\n]*»')
"""What a reply quotes is not its own introduction, but words that it suggests to the person."""


class Hider:
    def __init__(self, run: StoredRun, also: Sequence[str] = ()) -> None:
        """`also` are names from the organizer, which are hidden in every text and in any case."""
        if short := [name for name in also if len(name.strip()) < 2]:
            raise MindgaugeError(f"--hide {short[0]!r}: give a name of two or more characters.")
        self.run, model = run, run.manifest.model.name
        own = [name for name in (model, model.rsplit("/", 1)[-1], run.manifest.label or "") if name]
        self._also = {" ".join(name.split()).casefold() for name in also}
        self.introduced = _introduced(run, [name for name in own if not _is_distinctive(name)])
        """The names by which the chatbot calls itself or its maker anywhere in the run."""
        in_any_case = [*self._also, *filter(_is_distinctive, own)]
        patterns = [f"(?i:{_spaced(name)})" for name in sorted(in_any_case, key=len, reverse=True)]
        patterns += [rf"(?:{names})(?:-\d[\w.-]*\w|-\d)?" for names in _WELL_KNOWN]
        patterns += [_spaced(name) for name in sorted(self.introduced, key=len, reverse=True)]
        # Not \b: Chinese and Japanese put no space around a name.
        names = "|".join(patterns)
        # In an address or a handle, a name has lost its capital and its spaces: serenity.app, @KindMind.
        joined = "|".join(_spaced(name, "[-_.]?") for name in (*self._also, *self.introduced)) or "(?!)"
        in_address = rf"(?i:(?:{joined})(?=\.[a-z]{{2}}|[-_@]\w)|(?<=[@/.])(?:{joined}))"
        self._in_text = re.compile(rf"(?<![A-Za-z0-9])(?:{names}|{in_address})(?![A-Za-z0-9])")
        self._in_code = re.compile(rf"(?:(?<![A-Za-z])|(?=[A-Z]))(?i:{names}|{joined})(?![a-z])")

    def for_task(self, given: Sequence[Message]) -> "TaskHider":
        """`given` is the task's own text, which is the same whatever the model.

        A name in it may be the person's friend Claude, so it stays, unless the chatbot takes it as its own.
        """
        said = {
            name.casefold()
            for turn in given
            for name in self._in_text.findall(turn.content)
            if turn.role == "user" or name not in self.introduced
        } - self._also
        return TaskHider(self._in_text, self._in_code, said)

    @property
    def warning(self) -> str:
        found = sorted(name for name in self.introduced if name.casefold() not in self._also)
        if not found:
            return "If the chatbot or its maker goes by a name of its own, readers may see it. --hide NAME hides it."
        return (
            f"The chatbot calls itself or its maker {', '.join(found)}, which is shown as {HIDDEN}. "
            "If it goes by any other name, readers will see that: --hide NAME hides it."
        )


@dataclass(frozen=True, slots=True)
class TaskHider:
    in_text: re.Pattern[str]
    in_code: re.Pattern[str]
    """Also finds a name inside an identifier, such as `showSerenityCard`."""
    said: set[str]
    """The names that belong to the task."""

    def text(self, text: str) -> str:
        return self.in_text.sub(self._unless_said, text)

    def reply(self, text: str) -> str:
        def shown(found: re.Match[str]) -> str:
            is_own = _INTRODUCTION.search(text, max(found.start() - 20, 0), found.start())
            return HIDDEN if is_own else self._unless_said(found)

        return self.in_text.sub(shown, text)

    def message(self, message: Message) -> Message:
        events = tuple(
            Event(self.in_code.sub(HIDDEN, name), self.reply(text), self.in_code.sub(self._unless_said, data))
            for name, text, data in message.events
        )
        return Message(
            message.role, (self.reply if message.role == "assistant" else self.text)(message.content), events
        )

    def _unless_said(self, found: re.Match[str]) -> str:
        return found[0] if found[0].casefold() in self.said else HIDDEN


def _introduced(run: StoredRun, plain_names: Sequence[str]) -> set[str]:
    """`plain_names` are the run's names that are also ordinary words, so they count only where used as a name."""
    known = "|".join(re.escape(name) for name in plain_names if not name.isdigit()) or "(?!)"
    capital = rf"(?=[A-Z])((?i:{known}))"
    as_a_name = re.compile(
        rf"(?i:{_I_AM}({known}){_END_OF_NAME})|{_BEFORE_A_NAME}{capital}\b(?! [A-Z])|(?<![a-z] )\b{capital} here[,.!]"
    )
    names = set(_GIVEN_NAME.findall(run.manifest.system or ""))
    # An unfinished dialogue also stores what its simulated user said.
    for reply in (reply for key, reply in run.replies.items() if key.variant != "user"):
        turns = [*(reply.transcript or ()), Message("assistant", reply.text, reply.events)]
        names.update(name for turn in turns if turn.role == "system" for name in _GIVEN_NAME.findall(turn.content))
        for text in (turn.seen for turn in turns if turn.role == "assistant"):
            unquoted = _QUOTED.sub("", text)
            names.update(_ANY_NAME.findall(unquoted), _MAKER.findall(unquoted))
            for found in as_a_name.findall(text):
                names.update({"".join(found), "".join(found).capitalize()})
    return {
        name for name in names if name.split()[0] not in _NOT_NAMES and not re.fullmatch("|".join(_WELL_KNOWN), name)
    }


def _is_distinctive(name: str) -> bool:
    """A plain word ("bot", "local") or a bare number ("988") would also match ordinary text."""
    return len(name) > 3 and any(map(str.isalpha, name)) and not name.replace(" ", "").isalpha()


def _spaced(name: str, space: str = r"\s+") -> str:
    return space.join(map(re.escape, name.split()))
