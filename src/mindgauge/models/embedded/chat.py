"""Turns a conversation into tokens with the model's own chat template, and tokens back into text."""

import re
import secrets
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NoReturn

from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers import Tokenizer

from mindgauge.models.embedded.checkpoints import Checkpoint
from mindgauge.render.text import repair_surrogates
from mindgauge.tasks.types import Message


class ChatFormat:
    def __init__(self, checkpoint: Checkpoint) -> None:
        settings = checkpoint.settings("tokenizer_config.json")
        self._tokenizer = read_tokenizer(checkpoint)
        self._specials = special_tokens(self._tokenizer)
        longest_first = sorted(self._specials, key=len, reverse=True)
        self._special = re.compile(f"({'|'.join(map(re.escape, longest_first)) or '(?!)'})")

        names = {key: _content(settings.get(key)) for key in ("bos_token", "eos_token", "unk_token", "pad_token")}
        # The template is downloaded code, so it is not trusted.
        sandbox = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        self._template = sandbox.from_string(
            _template(checkpoint), {**names, "raise_exception": _refuse, "strftime_now": datetime.now().strftime}
        )

        ends = {self._tokenizer.token_to_id(names["eos_token"])}
        for file in ("config.json", "generation_config.json"):
            given = checkpoint.settings(file).get("eos_token_id")
            ends.update(given if isinstance(given, list) else [given])
        self.end_tokens: frozenset[int] = frozenset(ends - {None})
        if not self.end_tokens:
            raise ValueError("its files name no end token")

    def encode(self, messages: Sequence[Message]) -> tuple[int, ...]:
        """Raises ValueError if the template refuses this conversation, or drops a part of it."""
        # Only the template may write a special token, or a user's text could end its turn and open another.
        mark = secrets.token_hex(16)
        hidden = [
            Message(m.role, self._special.sub(lambda found: f"{mark}{self._specials[found[0]]};", m.content))
            for m in messages
        ]
        prompt = repair_surrogates(self._render(hidden))
        if mark not in prompt:
            return tuple(self._encode(prompt, specials=True))
        tokens: list[int] = []
        for index, part in enumerate(self._special.split(prompt)):
            text = re.sub(rf"{mark}(\d+);", lambda found: str(self._tokenizer.id_to_token(int(found[1]))), part)
            tokens += self._encode(text, specials=index % 2 == 1)
        return tuple(tokens)

    def decode(self, tokens: Sequence[int]) -> str:
        return str(self._tokenizer.decode(list(tokens), skip_special_tokens=True))

    def _encode(self, text: str, *, specials: bool) -> list[int]:
        self._tokenizer.encode_special_tokens = not specials
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def _render(self, messages: Sequence[Message]) -> str:
        turns = [{"role": message.role, "content": message.content} for message in messages]
        try:
            prompt = self._template.render(messages=turns, add_generation_prompt=True)
        except Exception as error:
            raise ValueError(f"The model's chat template refused the conversation: {error}") from error
        for message in messages:
            # Templates may trim the model's own earlier turns, but nothing that it was told.
            if message.role != "assistant" and message.content.strip() not in prompt:
                raise ValueError(f"The model's chat template drops or alters a {message.role} message.")
        return prompt


def read_tokenizer(checkpoint: Checkpoint) -> Any:
    tokenizer = Tokenizer.from_file(str(checkpoint.folder / "tokenizer.json"))
    # Some are saved with these on, and would cut long text silently.
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


def special_tokens(tokenizer: Any) -> dict[str, int]:
    return {token.content: number for number, token in tokenizer.get_added_tokens_decoder().items() if token.special}


def _template(checkpoint: Checkpoint) -> str:
    file = checkpoint.folder / "chat_template.jinja"
    if file.is_file():
        return file.read_text(encoding="utf-8")
    template = checkpoint.settings("tokenizer_config.json").get("chat_template")
    if isinstance(template, list):
        template = next((entry["template"] for entry in template if entry["name"] == "default"), None)
    if not template:
        raise ValueError("it has no chat template. Name its instruction-tuned version")
    return str(template)


def _content(token: Any) -> str:
    return str(token["content"] if isinstance(token, dict) else token or "")


def _refuse(message: str) -> NoReturn:
    raise TemplateError(message)
