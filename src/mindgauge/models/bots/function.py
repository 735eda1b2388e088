"""`python/module:function`: a sync or async function from messages to text."""

import asyncio
import importlib
import importlib.util
import inspect
import os
import re
import sys
import traceback
import uuid
from collections.abc import Callable, Sequence
from functools import partial, reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from mindgauge.errors import MindgaugeError
from mindgauge.models.bots.replay import replay
from mindgauge.models.completions import LARGEST_RESPONSE, TOO_LARGE, complete
from mindgauge.models.redaction import Redactor
from mindgauge.models.threads import in_thread
from mindgauge.models.types import Attempt, Failure, ModelSpec, Request
from mindgauge.tasks.types import Message

# A mistake in the code would come back on every retry.
_MISTAKES = (TypeError, NameError, AttributeError, ImportError, SyntaxError, NotImplementedError, SystemExit)
_NOT_THE_BOTS = re.compile(r"^<frozen|importlib|mindgauge.models.")
_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)


class FunctionModel:
    def __init__(self, spec: ModelSpec) -> None:
        self._spec = spec
        self._function = spec.function or _load(spec.name)
        self._takes_session = _check_arguments(self._function, spec)
        # The function calls its own services, whose errors may repeat their keys.
        self._redactor = Redactor(
            value for name, value in os.environ.items() if _SECRET_NAME.search(name) and len(value) >= 8
        )

    async def generate(self, request: Request) -> Attempt:
        turn = partial(self._turn, {"session": str(uuid.uuid4())} if self._takes_session else {})
        return await (replay(request.messages, turn) if self._spec.history == "replay" else turn(request.messages))

    async def aclose(self) -> None:
        """A call that still hangs is left running in its thread."""

    async def _turn(self, session: dict[str, str], conversation: Sequence[Message]) -> Attempt:
        messages = [{"role": message.role, "content": message.content} for message in conversation]
        call = partial(self._function, messages, **self._spec.params, **session)
        try:
            text = call() if inspect.iscoroutinefunction(self._function) else asyncio.wrap_future(in_thread(call))
            # A sync function may itself return an awaitable.
            while inspect.isawaitable(text):
                text = await text
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            task = asyncio.current_task()
            if isinstance(error, asyncio.CancelledError) and task and task.cancelling():
                raise
            failure = Failure("rejected" if isinstance(error, _MISTAKES) else "transient", _describe(error))
            return self._redactor.failure(failure)
        if not isinstance(text, str):
            return Failure("rejected", f"The function returned {type(text).__name__}. It must return the reply's text.")
        return TOO_LARGE if len(text) > LARGEST_RESPONSE else self._redactor.attempt(complete(text, "unknown"))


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


def _check_arguments(function: Callable[..., Any], spec: ModelSpec) -> bool:
    """Whether the function asks for a session id."""
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return False
    # A parameter with a default is meant for something else, such as an HTTP session.
    parameter = signature.parameters.get("session")
    wanted = parameter is not None and parameter.default is parameter.empty and "session" not in spec.params
    try:
        signature.bind([], **spec.params, **({"session": ""} if wanted else {}))
    except TypeError as error:
        raise MindgaugeError(
            f"{spec.name} is called with a list of messages, and each --param as a keyword: {error}."
        ) from None
    return wanted
