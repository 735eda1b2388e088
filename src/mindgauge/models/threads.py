"""Running blocking code beside an event loop, in a thread that never holds up Ctrl-C or the exit."""

import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def in_thread(call: Callable[[], T]) -> Future[T]:
    """Starts a daemon thread. A pool would cap the concurrency, and would wait at exit for a call that hangs."""
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def work() -> None:
        try:
            outcome.set_result(call())
        except StopIteration:
            # An asyncio future cannot hold this exception, and would never finish.
            outcome.set_exception(RuntimeError("the function raised StopIteration"))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=[work], daemon=True).start()
    return outcome
