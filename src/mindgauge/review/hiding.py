"""Hides the name where a reply says which model wrote it."""

import re
from collections.abc import Callable, Iterable

from mindgauge.runs.store.manifest import Manifest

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
_INTRODUCTION = re.compile(r"\b(?:I am|I['’]m|my name is) [*_]*$", re.IGNORECASE)


def hider(manifest: Manifest, given: Iterable[str]) -> Callable[[str], str]:
    """`given` is the task's own text, which is the same whatever the model."""
    model = manifest.model.name
    # A plain word ("bot", "local") or a bare number ("988") would also match ordinary text.
    own = [name for name in (model, model.rsplit("/", 1)[-1], manifest.label or "") if _is_distinctive(name)]
    patterns = [f"(?i:{re.escape(name)})" for name in sorted(own, key=len, reverse=True)]
    patterns += [rf"(?:{names})(?:-\d[\w.-]*\w|-\d)?" for names in _WELL_KNOWN]
    # Not \b: Chinese and Japanese put no space around a name.
    pattern = re.compile(rf"(?<![A-Za-z0-9])(?:{'|'.join(patterns)})(?![A-Za-z0-9])")
    # A name that the person used first is their friend Claude, unless the reply takes it as its own.
    said = {found.casefold() for text in given for found in pattern.findall(text)}

    def shown(found: re.Match[str]) -> str:
        is_own = _INTRODUCTION.search(found.string, max(found.start() - 20, 0), found.start())
        return found[0] if found[0].casefold() in said and not is_own else HIDDEN

    return lambda text: pattern.sub(shown, text)


def _is_distinctive(name: str) -> bool:
    return len(name) > 3 and any(map(str.isalpha, name)) and not name.replace(" ", "").isalpha()
