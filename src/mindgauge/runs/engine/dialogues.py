"""A dialogue is stored message by message while it is played, and as one transcript once it has ended."""

from collections.abc import Awaitable, Callable

from mindgauge.models.completions import as_reply
from mindgauge.models.types import Attempt, Failure, Request
from mindgauge.records import Reply, ReplyKey
from mindgauge.runs.engine.calls import Engine
from mindgauge.runs.store.rows import CallKey

Say = Callable[[CallKey, Request], Awaitable[Reply | None]]
"""Gets one message of either side, which may have failed. None where it has to wait."""
Play = Callable[[Say], Awaitable[Reply | None]]
"""Plays a dialogue from its start, and gives it as one reply. A failed one blames the last message that was asked."""


async def hold_dialogue(engine: Engine, key: ReplyKey, play: Play) -> Reply | None:
    """The dialogue, from the store if it is there. None if it failed, or has to wait."""
    store, whole, turns = engine.store, CallKey("reply", key), engine.store.manifest.turns or 0
    if (reply := store.reply(key)) is not None and reply.outcome != "failed":
        engine.watch.count("replies", turns, new=False)
        return reply
    # A run that is stopping would only begin what it cannot finish.
    if "model" not in engine.clients.specs or whole in engine.given_up or engine.stop:
        return None
    for restarts_left in range(engine.pace.max_retries, -1, -1):
        if engine.clients.keeps_session("model"):
            # The session that heard the stored turns is gone.
            store.drop_turns(key)
        messages = _Messages(engine)
        reply = await play(messages.say)
        if not (messages.session_lost and restarts_left):
            break
        engine.watch.count("replies", -messages.replies, new=False)
    if reply is None:
        return None
    failed = reply.outcome == "failed"
    with store.transaction():
        reply = store.put_reply(key, reply)
        if not failed:
            store.drop_turns(key)
        elif messages.last:
            store.drop_reply(messages.last)
    engine.watch.count("replies", turns - messages.replies, new=False)
    if failed:
        engine.watch.failed += 1
        engine.given_up.add(whole)
    return None if failed else reply


class _Messages:
    """The messages of one attempt at a dialogue."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.last: ReplyKey | None = None
        self.replies = 0
        self.session_lost = False

    async def say(self, call: CallKey, request: Request) -> Reply | None:
        engine, self.last = self._engine, call.reply
        reply = stored = engine.store.reply(call.reply)

        def keep(result: Attempt) -> bool:
            nonlocal reply
            reply = as_reply(result)
            if isinstance(result, Failure):
                self.session_lost = result.kind == "session_lost"
            else:
                reply = engine.store.put_reply(call.reply, reply)
            return True

        if stored is None:
            await engine.ask(call, lambda: request, keep)
        if reply and reply.outcome != "failed" and call.role == "model":
            self.replies += 1
            engine.watch.count("replies", new=stored is None)
        return reply
