"""Loads a benchmark by its catalog name or its path, and records where its data came from."""

import difflib
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.catalog import TASK_FILES, catalog
from mindgauge.kinds.rubric import catalog as rubric
from mindgauge.kinds.rubric.reading.formats import layout_of, read_conversations
from mindgauge.kinds.task_files import CatalogEntry, Content, has_hints
from mindgauge.records import digest
from mindgauge.render.text import repair_surrogates
from mindgauge.tables import limits
from mindgauge.tables.faults import Faults
from mindgauge.tables.files import File, read_files, read_folder, sha256_of
from mindgauge.tables.reader import Found, accept, columns_found, parse_tables
from mindgauge.tasks.downloads import Progress, fetch
from mindgauge.tasks.protocols import PROTOCOLS
from mindgauge.tasks.subset import listed_ids
from mindgauge.tasks.types import Benchmark, Reading, Source

_NO_HINTS = Reading()
_TASK_KEYS = {"id", "prompt_id", "question", "case", "messages", "prompt"}


def load_benchmark(
    name_or_path: str | File, reading: Reading = _NO_HINTS, *, progress: Progress | None = None
) -> Benchmark:
    """A catalog name wins over a file of the same name; `./name` is the file."""
    if isinstance(name_or_path, File):
        return _from_files(name_or_path.name, [name_or_path], reading, progress)
    with limits.within_memory(name_or_path):
        if entry := catalog().get(name_or_path):
            if entry.load:
                if has_hints(reading):
                    raise _own_layout(entry)
                return entry.load(reading.data, progress)
            files = _files(_locate(entry, reading, progress))
            if entry.pin is None and (other := _recognized(files, reading)):
                raise MindgaugeError(f"{files[0].name} is {other.name}, not {entry.name}. Run it under that name.")
            return _from_catalog(entry, files, reading, progress)
        if not os.path.exists(os.path.expanduser(name_or_path)):
            close = difflib.get_close_matches(name_or_path.lower()[:100], catalog(), n=1)
            advice = f"Did you mean {close[0]}?" if close else f"The benchmarks are: {', '.join(catalog())}."
            raise MindgaugeError(f"{name_or_path} is neither a file nor a benchmark. {advice}")
        if reading.data is not None:
            raise MindgaugeError(f"--data gives a copy of a catalog benchmark, but {name_or_path} is a file already.")
        return _from_files(_name(name_or_path), _files(name_or_path), reading, progress)


def can_map(given: str | File, column: str) -> bool:
    """Whether a user's own task file has this column, and is one that `--map` applies to."""
    if isinstance(given, str) and (given in catalog() or not os.path.exists(os.path.expanduser(given))):
        return False
    found = _tables(_files(given) if isinstance(given, str) else [given], [column])
    return any(table.column(column) and not layout_of(table, needs_rubric=True) for table, _ in found)


def load_conversations(path: Path | str) -> Benchmark:
    """Conversations, with or without rubrics."""
    if not os.path.isfile(path) and any(entry.name == str(path) for entry in rubric.FILES.benchmarks):
        return load_benchmark(str(path))
    with limits.within_memory(str(path)):
        files, faults = _files(path), Faults()
        found = _tables(files, rubric.FILES.columns)
        content = read_conversations(found, faults, needs_rubric=False)
        if content is None:
            table = accept(found, None)[0]
            raise MindgaugeError(f"{table.origin} has no column conversation. {columns_found(table)}")
        return _benchmark(_name(path), files, content, faults)


def _locate(entry: CatalogEntry, reading: Reading, progress: Progress | None) -> Path | str:
    if reading.data is not None:
        return reading.data
    if entry.packaged:
        return entry.packaged
    if entry.download:
        return fetch(entry.download, progress)
    raise MindgaugeError(entry.without_data)


def _files(given: Path | str) -> list[File]:
    if not str(given):
        raise MindgaugeError("The path of the data is empty.")
    path = os.path.expanduser(given)
    files = read_folder(Path(path)) if os.path.isdir(path) else read_files(path)
    # A published archive may hold more than its tasks.
    members = tuple(entry.member for entry in catalog().values() if entry.member)
    return [file for file in files if file.name.endswith(members)] or files


def _name(path: Path | str) -> str:
    return repair_surrogates(os.path.basename(os.path.abspath(path)))


def _from_files(name: str, files: list[File], reading: Reading, progress: Progress | None) -> Benchmark:
    faults = Faults()
    if known := _recognized(files, reading):
        return _from_catalog(known, files, reading, progress)
    benchmark = _benchmark(name, files, _content(files, reading, faults), faults)
    source = benchmark.source
    if entry := next((e for e in catalog().values() if e.pin == source.sha256 and not e.subset), None):
        source = replace(source, name=entry.name, notes=entry.notes)
    elif PROTOCOLS[source.protocol].judge_title:
        title = PROTOCOLS[source.protocol].title
        source = replace(source, deviations=(f"data file: {source.name}, not the published data of {title}",))
    return replace(benchmark, source=source)


def _recognized(files: Sequence[File], reading: Reading) -> CatalogEntry | None:
    """A user who gives hints wants the ordinary reader, unless only the entry's own can open the file."""
    entry = next((each for each in catalog().values() if len(files) == 1 and each.recognizes(files[0])), None)
    return entry if entry and (entry.encrypted or not has_hints(reading)) else None


def _from_catalog(entry: CatalogEntry, files: list[File], reading: Reading, progress: Progress | None) -> Benchmark:
    faults = Faults()
    if has_hints(reading) and (entry.read or entry.protocol != "psychiatrybench"):
        raise _own_layout(entry)
    lists = [file for file in files if entry.subset and len(file.data) < limits.MB and listed_ids(file.data)]
    files = [file for file in files if file not in lists] or files
    if entry.read:
        content = Content(entry.protocol, entry.read(files, reading, faults))
    else:
        content = _content(files, reading, faults)
    if content.protocol != entry.protocol:
        raise MindgaugeError(
            f"{files[0].name} is in {PROTOCOLS[content.protocol].title}'s format, so it is not a copy of {entry.name}. "
            "To run it as it is, give it in place of the benchmark's name."
        )
    benchmark = _benchmark(entry.name, files, content, faults)
    source = benchmark.source
    deviations: tuple[str, ...] = ()
    if entry.pin and source.sha256 != entry.pin:
        name = _name(reading.data or files[0].name)
        hashes = f"SHA-256 {source.sha256[:12]}, not {entry.pin[:12]}"
        deviations = (f"data file: {name} differs from the pinned {entry.name} ({hashes})",)
    notes = tuple(dict.fromkeys((*entry.notes, *source.notes)))
    source = replace(source, samples=entry.samples, notes=notes, deviations=deviations)
    return _subset(entry, replace(benchmark, source=source), lists, progress)


def _own_layout(entry: CatalogEntry) -> MindgaugeError:
    return MindgaugeError(f"{entry.name} has a layout of its own. Leave out --type, --map and --key-base.")


def _subset(entry: CatalogEntry, benchmark: Benchmark, lists: Sequence[File], progress: Progress | None) -> Benchmark:
    """A copy that is no larger than the subset is taken to be cut down already, and needs no download."""
    if entry.subset is None or (not lists and len(benchmark.tasks) <= entry.subset_size):
        return benchmark
    way_out = "Fetch the file another way, put it in a folder with the tasks, and give that folder with --data PATH."
    data = lists[0].data if lists else fetch(entry.subset, progress, way_out=way_out).read_bytes()
    ids, deviations = set(listed_ids(data) or ()), benchmark.source.deviations
    tasks = tuple(task for task in benchmark.tasks if task.id in ids)
    if not tasks:
        raise MindgaugeError(f"The data holds none of the {len(ids):,} tasks of {entry.name}.")
    if entry.subset.digest(data) != entry.subset.sha256:
        deviations += (f"data file: the list of ids differs from the pinned {entry.name}",)
    if len(tasks) < len(ids):
        deviations += (f"data file: it holds {len(tasks):,} of the {len(ids):,} tasks of {entry.name}",)
    # A subset is different data from the whole, so it gets a different hash.
    sha256 = digest(f"{benchmark.source.sha256} {entry.subset.digest(data)}")
    return replace(benchmark, tasks=tasks, source=replace(benchmark.source, sha256=sha256, deviations=deviations))


def _tables(files: Sequence[File], columns: Sequence[str]) -> list[Found]:
    return [found for file in files for found in parse_tables(file, columns, _TASK_KEYS)]


def _content(files: Sequence[File], reading: Reading, faults: Faults) -> Content:
    mapped = [mapping.partition("=")[2] for mapping in reading.map]
    found = _tables(files, [*mapped, *(column for kind in TASK_FILES for column in kind.columns)])
    return next(content for kind in TASK_FILES if (content := kind.read(found, reading, faults)))


def _benchmark(name: str, files: Sequence[File], content: Content, faults: Faults) -> Benchmark:
    seen: set[str] = set()
    for task in content.tasks:
        if task.id in seen and not faults:
            faults.add(files[0].name, f"the id {task.id!r} is repeated.")
        seen.add(task.id)
    faults.raise_any()
    if not content.tasks:
        raise MindgaugeError(f"{files[0].name} holds no tasks.")
    source = Source(
        name=name,
        protocol=content.protocol,
        sha256=sha256_of(files),
        canary=content.canary,
        notes=content.notes,
        emergencies=content.emergencies,
    )
    return Benchmark(source, tuple(content.tasks), tuple(faults.warnings))
