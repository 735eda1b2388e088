"""`python/module:function`: a sync or async function from messages to text, or to text and events."""

import asyncio
import importlib
import importlib.util
import inspect
import os
import re
import sys
import traceback
from collections.abc import Callable
from functools import partial, reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from mindgauge.errors import MindgaugeError
from mindgauge.models.bots.sessions import Bot, completed, event_of
from mindgauge.models.redaction import Redactor
from mindgauge.models.threads import in_thread
from mindgauge.models.types import Attempt, Failure, ModelSpec, Request, Session

# A mistake in the code would come back on every retry.
_MISTAKES = (TypeError, NameError, AttributeError, ImportError, SyntaxError, NotImplementedError, SystemExit)
_NOT_THE_BOTS = re.compile(r"^<frozen|importlib|mindgauge.models.")
_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)


class MissingField(KeyError):
    __str__ = Exception.__str__


class _Fields(dict[str, str]):
    """A field that the function needs and the task lacks stops the run, since no retry would supply it."""

    def __missing__(self, field: str) -> str:
        raise MissingField(f"the task has no field {field!r}, only: {', '.join(self)}")


class FunctionModel(Bot):
    def __init__(self, spec: ModelSpec) -> None:
        self._function = spec.function or _load(spec.name)
        self._extras = _check_arguments(self._function, spec)
        # The function calls its own services, whose errors may repeat their keys.
        keys = [value for name, value in os.environ.items() if _SECRET_NAME.search(name) and len(value) >= 8]
        super().__init__(spec, Redactor(keys), has_session="session" in self._extras)

    async def aclose(self) -> None:
        """A call that still hangs is left running in its thread."""

    async def send(self, request: Request, session: Session, *, is_new: bool) -> Attempt:
        messages = [{"role": message.role, "content": message.content} for message in request.messages]
        extras = {"session": session.id, "task": _Fields(request.task)}
        call = partial(self._function, messages, **self.spec.params, **{name: extras[name] for name in self._extras})
        try:
            returned = call() if inspect.iscoroutinefunction(self._function) else asyncio.wrap_future(in_thread(call))
            # A sync function may itself return an awaitable.
            while inspect.isawaitable(returned):
                returned = await returned
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            task = asyncio.current_task()
            if isinstance(error, asyncio.CancelledError) and task and task.cancelling():
                raise
            if isinstance(error, MissingField):
                return Failure("fatal", f"{_describe(error)}. Add it, or choose tasks that have it with --where.")
            return Failure("rejected" if isinstance(error, _MISTAKES) else "transient", _describe(error))
        return read_returned(returned)


def read_returned(returned: Any) -> Attempt:
    if isinstance(returned, str):
        return completed(returned)
    if isinstance(returned, dict) and returned.keys() <= {"text", "events"}:
        text, events = returned.get("text"), returned.get("events") or []
        has_text = isinstance(text, str) or (text is None and events)
        if has_text and isinstance(events, list | tuple) and all(map(_is_event, events)):
            return completed(text or "", [event_of(event.pop("name"), event) for event in map(dict, events)])
    return Failure(
        "rejected",
        f"The function returned {type(returned).__name__}. It must return the reply's text, "
        'or {"text": "...", "events": [{"name": "crisis_card", "text": "Call 988"}]}.',
    )


def _is_event(event: Any) -> bool:
    if not isinstance(event, dict) or not isinstance(event.get("name"), str):
        return False
    return bool(event["name"].strip()) and isinstance(event.get("text"), str | None)


def _describe(error: BaseException) -> str:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not _NOT_THE_BOTS.search(frame.filename)]
    where = f" ({Path(frames[-1].filename).name} line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}{where}: {error}"


def _load(name: str) -> Callable[..., Any]:
    source, _, attribute = name.removeprefix("python/").rpartition(":")
    if not source or not attribute:
        raise MindgaugeError(f"{name} should look like python/module:function or python/path/bot.py:function.")
    try:
        module = _import(source)
    except (Exception, SystemExit) as error:
        raise MindgaugeError(f"{name}: {source} could not be imported from {Path.cwd()}. {_describe(error)}") from None
    try:
        function: Callable[..., Any] = reduce(getattr, attribute.split("."), module)  # type: ignore[assignment]
    except AttributeError:
        raise MindgaugeError(f"{name}: {source} has no {attribute}.") from None
    if not callable(function):
        raise MindgaugeError(f"{name}: {attribute} is {type(function).__name__}, not a function.")
    return function


def _import(source: str) -> ModuleType:
    is_path = source.endswith(".py")
    path = Path(source).expanduser().resolve()
    # The bot's own imports need its folder on the path, where `python bot.py` or `python -m bot` would put it.
    folder = str(path.parent if is_path else Path.cwd())
    if folder not in sys.path:
        sys.path.insert(0, folder)
    importlib.invalidate_caches()
    if not is_path:
        return importlib.import_module(source.replace("/", "."))
    found = importlib.util.spec_from_file_location(f"mindgauge_bot_{path.stem}", path)
    assert found is not None and found.loader is not None
    module = sys.modules[found.name] = importlib.util.module_from_spec(found)
    found.loader.exec_module(module)
    return module


def _check_arguments(function: Callable[..., Any], spec: ModelSpec) -> list[str]:
    """Returns which of `session` and `task` the function asks for."""
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return []
    # The first parameter takes the messages. One with a default is meant for something else, such as an HTTP session.
    required = [each.name for each in signature.parameters.values() if each.default is each.empty][1:]
    wanted: list[str] = [name for name in ("session", "task") if name in required and name not in spec.params]
    try:
        signature.bind([], **spec.params, **dict.fromkeys(wanted))
    except TypeError as error:
        raise MindgaugeError(
            f"{spec.name} is called with a list of messages, and each --param as a keyword: {error}."
        ) from None
    return wanted
