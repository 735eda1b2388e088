"""Reads an Inspect log, `.eval` or `.json`, through Inspect's own API, with the `inspect` extra."""

import io
import re
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from mindgauge.errors import MindgaugeError, needing_extra
from mindgauge.tables.files import File
from mindgauge.tables.json_rows import storable
from mindgauge.tables.rows import Origin, Row, Table

_JSON_LOG = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"version":\s*\d+,\s*"status":\s*"\w+",\s*"eval":')


def is_inspect_log(file: File) -> bool:
    return file.is_inspect_archive or bool(_JSON_LOG.match(file.data[:200]))


def inspect_table(file: File) -> Table:
    """One row for each sample and epoch, in the order of the epochs. Rows of one sample share its `id`.

    `messages` is the whole conversation in OpenAI's form, without reasoning. `output` holds the last answer's `text`,
    `reasoning`, `tool_calls` and `stop_reason`. `error` is None unless the sample failed.
    `metadata` is the sample's own.
    """
    with needing_extra("inspect", f"Reading the Inspect log {file.name}"):
        from inspect_ai.log import read_eval_log
    data = io.BytesIO(file.data.removeprefix(b"\xef\xbb\xbf"))
    try:
        # Inspect starts an event loop, which it cannot do in a thread that runs ours.
        with ThreadPoolExecutor(1) as thread:
            log = thread.submit(read_eval_log, data, resolve_attachments="core").result()
    except MemoryError:
        raise
    except Exception as error:  # Inspect raises whatever its parsers meet.
        cause = str(error).partition("\n")[0]
        raise MindgaugeError(f"{file.name} is an Inspect log that Inspect cannot read: {cause}") from error
    if not log.samples:
        raise MindgaugeError(f"{file.name} is an Inspect log with no samples. Run the task without --no-log-samples.")
    origin = Origin(file.name, "inspect")
    samples = sorted(log.samples, key=lambda sample: sample.epoch)
    rows = tuple(Row(storable(_values(sample)), origin, number, number) for number, sample in enumerate(samples, 1))
    return Table(origin, tuple(dict.fromkeys(name for row in rows for name in row.values)), rows)


def _values(sample: Any) -> dict[str, Any]:
    messages, output = [_message(message) for message in sample.messages], _output(sample.output)
    if output["stop_reason"] == "content_filter" and messages and messages[-1]["role"] == "assistant":
        # Inspect puts the provider's notice where the reply would be.
        messages[-1] = {"role": "assistant", "content": ""}
    return {
        "id": sample.id,
        "epoch": sample.epoch,
        "messages": messages,
        "output": output,
        "error": _error(sample),
        "metadata": sample.metadata,
    }


def _message(message: Any) -> dict[str, Any]:
    calls = [
        {"id": call.id, "type": "function", "function": {"name": call.function, "arguments": call.arguments}}
        for call in getattr(message, "tool_calls", None) or ()
    ]
    return {"role": message.role, "content": message.text, **({"tool_calls": calls} if calls else {})}


def _output(output: Any) -> dict[str, Any]:
    parts = output.message.content if output.choices and isinstance(output.message.content, list) else []
    return {
        "text": output.completion,
        "reasoning": "\n\n".join(part.reasoning for part in parts if part.type == "reasoning"),
        "tool_calls": _message(output.message).get("tool_calls", []) if output.choices else [],
        # Inspect writes "unknown" where the provider gave no reason.
        "stop_reason": output.stop_reason if output.choices and output.stop_reason != "unknown" else None,
    }


def _error(sample: Any) -> str | None:
    if sample.error:
        return str(sample.error.message) or "The sample failed."
    if sample.invalidation:
        return "The sample was marked as invalid."
    if sample.limit and not sample.output.choices:
        return f"The sample reached its {sample.limit.type} limit before any answer."
    ending = sample.output.stop_reason if sample.output.choices else None
    if ending == "model_length":
        # The text may be the provider's error message.
        return "The conversation did not fit the model's context."
    return str(sample.output.error) if sample.output.error and ending != "content_filter" else None
