"""Recognises the files that a run's tasks and rubric came from."""

from contextlib import suppress
from pathlib import Path

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.load import load_benchmark
from mindgauge.kinds.rubric.standing.transcripts import load_transcripts
from mindgauge.kinds.rubrics import is_rubric
from mindgauge.models.names import TRANSCRIPTS
from mindgauge.runs.store.manifest import Manifest
from mindgauge.tables.files import read_files
from mindgauge.tasks.types import Reading


def holds_tasks(target: Path, manifest: Manifest) -> bool:
    with suppress(MindgaugeError):
        if any(file.sha256 == manifest.source.sha256 for file in read_files(target)):
            return True
        if manifest.model.name == TRANSCRIPTS and manifest.source.name in (target.name, target.parent.name):
            return bool(load_transcripts(str(target), Reading())[0].tasks)
        # A file that was edited since, or one of a folder, has another hash. An earlier output does not read as tasks.
        return manifest.source.name in (target.name, target.parent.name) and bool(load_benchmark(str(target)).tasks)
    return False


def holds_rubric(target: Path, manifest: Manifest) -> bool:
    """By its name, since it may have been edited after the run."""
    rubric = manifest.rubric or manifest.flow
    return rubric is not None and rubric.name == target.name and is_rubric(str(target))
