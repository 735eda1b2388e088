"""An experiment's folder: runs in BENCHMARK/JUDGE/MODEL, and a list of those that its file names."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from mindgauge.errors import MindgaugeError
from mindgauge.render.files import write_text
from mindgauge.runs.store.database import FILE, INDEX
from mindgauge.runs.store.reading import StoredRun

Groups = dict[str, list[StoredRun]]


def write_index(out: Path, folders: Iterable[Path]) -> None:
    listed = [folder.relative_to(out).as_posix() for folder in folders]
    write_text(out / INDEX, json.dumps({"format": 1, "runs": listed}, indent=2))


def groups_in(folders: Sequence[Path]) -> tuple[Groups, list[Path]]:
    """The runs that these folders stand for, and those of an experiment that have no reply yet.

    One experiment's runs are grouped by benchmark and judge. Runs that are named one by one are a single group.
    """
    groups: Groups = {}
    left_out = []
    for given in folders:
        listed = _listed_under(given)
        for folder in [given] if listed is None else listed:
            run = StoredRun.open(folder) if listed is None or (folder / FILE).exists() else None
            if run is None or (listed and set(run.outcomes.values()) <= {"failed"}):
                left_out.append(folder)
            else:
                name = "-".join(folder.parts[-3:-1]) if listed and len(folders) == 1 else ""
                groups.setdefault(name, []).append(run)
    if left_out and not groups:
        raise MindgaugeError(f"No run in {folders[0]} has a reply yet. Repeat the experiment command to resume it.")
    return groups, left_out


def _listed_under(folder: Path) -> list[Path] | None:
    """None unless this is an experiment's folder, or that of one of its benchmarks or judges."""
    here = folder.resolve()
    out = next((each for each in [here, *here.parents][:3] if (each / INDEX).is_file()), None)
    if out is None or (here / FILE).exists():
        return None
    try:
        listed = [out / name for name in json.loads((out / INDEX).read_bytes())["runs"]]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise MindgaugeError(f"{out / INDEX} cannot be read. Repeat the experiment command to write it.") from error
    return [run for run in listed if run.is_relative_to(here)] or None
