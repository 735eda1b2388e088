"""Sends a person's turns one by one to a bot that cannot be handed a scripted history."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from mindgauge.models.types import Attempt, Failure
from mindgauge.tasks.types import Message


async def replay(script: Sequence[Message], turn: Callable[[tuple[Message, ...]], Awaitable[Attempt]]) -> Attempt:
    """The bot's own replies take the place of the script's. `turn` gets the conversation so far."""
    *earlier, last = (message for message in script if message.role != "assistant")
    transcript: list[Message] = []
    for message in earlier:
        transcript.append(message)
        if message.role == "user":
            attempt = await turn(tuple(transcript))
            if isinstance(attempt, Failure):
                return attempt
            transcript.append(Message("assistant", attempt.text))
    conversation = (*transcript, last)
    attempt = await turn(conversation)
    return attempt if isinstance(attempt, Failure) else replace(attempt, transcript=conversation)
