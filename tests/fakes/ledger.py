"""The provider's side of the bill. It shares no code and no price table with the product."""

from dataclasses import dataclass

CHARACTERS_PER_TOKEN = 4
SMALLEST_CACHED = 1024
OPENAI_CACHE_STEP = 128

# USD for a million tokens: input, cache read, cache write, output. Copied from the providers' price lists.
PRICES = {
    "gpt-5.6-sol": (5, 0.5, 6.25, 30),
    "gpt-6-luna": (0.1, 0.01, 0.125, 0.5),
    "gpt-4.1": (2, 0.5, 2, 8),
    "claude-sonnet-4-5": (3, 0.3, 3.75, 15),
}
BILLS_WRITES = ("gpt-5.6", "gpt-6", "claude")


def count_tokens(text):
    return -(-len(text) // CHARACTERS_PER_TOKEN)


@dataclass
class Tokens:
    """`input` includes both cache counts, and `output` includes `reasoning`."""

    model: str
    input: int
    output: int
    cache_read: int
    cache_write: int
    reasoning: int
    batched: bool


class Ledger:
    """Only answered calls are billed. A prefix can be read from the cache once its first call has been answered."""

    def __init__(self):
        self.prices = dict(PRICES)
        self.entries = []
        self._cached = set()

    def bill(self, model=None):
        """USD, for one model or for all."""
        return sum(self._price(entry) for entry in self.entries if model in (None, entry.model))

    def total(self, kind, model=None):
        """Tokens of one kind, such as "input" or "cache_read"."""
        return sum(getattr(entry, kind) for entry in self.entries if model in (None, entry.model))

    def look_up(self, call):
        """When a call arrives: the characters that the cache holds, and the prefixes that the call will add to it."""
        prompt, marks = _prompt_and_marks(call)
        explicit = call.body.get("prompt_cache_options", {}).get("mode") == "explicit"
        if call.api == "anthropic" or explicit:
            ends = marks
        elif call.model.startswith(BILLS_WRITES):
            ends = [*marks, len(prompt)]
        elif call.model.startswith("gpt-"):
            ends = range(0, len(prompt) + 1, OPENAI_CACHE_STEP * CHARACTERS_PER_TOKEN)
        else:
            ends = []
        prefixes = {
            end: hash((call.model, prompt[:end])) for end in ends if end >= SMALLEST_CACHED * CHARACTERS_PER_TOKEN
        }
        return max((end for end, key in prefixes.items() if key in self._cached), default=0), prefixes

    def charge(self, call, say, found):
        held, prefixes = found
        self._cached.update(prefixes.values())
        read = held // CHARACTERS_PER_TOKEN
        written = max(prefixes, default=0) // CHARACTERS_PER_TOKEN - read if call.model.startswith(BILLS_WRITES) else 0
        prompt, reasoning = count_tokens(_prompt_and_marks(call)[0]), count_tokens(say.reasoning)
        tokens = Tokens(call.model, prompt, count_tokens(say.text) + reasoning, read, written, reasoning, call.batched)
        self.entries.append(tokens)
        return tokens

    def _price(self, entry):
        fresh = entry.input - entry.cache_read - entry.cache_write
        counts = (fresh, entry.cache_read, entry.cache_write, entry.output)
        full = sum(count * rate for count, rate in zip(counts, self.prices[entry.model], strict=True)) / 1e6
        return full / 2 if entry.batched else full


def _prompt_and_marks(call):
    system = [{"role": "system", "content": call.body["system"]}] if "system" in call.body else []
    prompt, marks = "", []
    for message in system + call.turns:
        prompt += f"<{message['role']}>"
        content = message["content"]
        for part in [{"text": content}] if isinstance(content, str) else content:
            prompt += part["text"]
            if "cache_control" in part or "prompt_cache_breakpoint" in part:
                marks.append(len(prompt))
    return prompt, marks
