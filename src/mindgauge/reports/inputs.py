"""Keeps an output from replacing a file that a run was made from."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.sources import holds_rubric, holds_tasks
from mindgauge.models.names import fingerprint, provider_of
from mindgauge.runs.store.manifest import Manifest
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tables.files import read_text
from mindgauge.tables.limits import MB


def protect_inputs(runs: Sequence[StoredRun], *targets: Path | None, also: Sequence[Path | str | None] = ()) -> None:
    """Call it before writing any of the targets, so that a refusal leaves all of them as they were.

    `also` names the command's own input files.
    """
    for target in (target for target in targets if target is not None and os.path.isfile(target)):
        if any(path and os.path.isfile(path) and target.samefile(path) for path in also):
            raise MindgaugeError(f"{target} is an input of this command, so it is kept. Choose another name.")
        for run in runs:
            for holds, what in (
                (holds_tasks, "the tasks"),
                (holds_rubric, "the rubric"),
                (_holds_model, "the model or the replies"),
                (_holds_prompt, "a prompt"),
            ):
                if holds(target.absolute(), run.manifest):
                    raise MindgaugeError(f"{target} holds {what} of {run.folder}, so it is kept. Choose another name.")


def _holds_prompt(target: Path, manifest: Manifest) -> bool:
    """That of `--system` or `--judge-prompt`."""
    prompts = [manifest.system, *(text for judge in manifest.judges for text in judge.prompts.values())]
    with suppress(MindgaugeError):
        return target.stat().st_size < MB and read_text(target).strip() in [text.strip() for text in prompts if text]
    return False


def _holds_model(target: Path, manifest: Manifest) -> bool:
    provider = provider_of(manifest.model.name)
    if provider not in ("file", "http"):
        return False
    named = Path(os.path.expanduser(manifest.model.name.removeprefix(f"{provider}/")))
    if os.path.isfile(named) and named.samefile(target):
        return True
    # The run may have been started in another folder. The name must match too: an exam's export reads as its replies.
    with suppress(MindgaugeError):
        here = replace(manifest.model, name=f"{provider}/{target}")
        return named.name == target.name and fingerprint(here) == manifest.model_fingerprint
    return False
