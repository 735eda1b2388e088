"""VERA-MH's published files: where they lie, and how they become personas and a flow. None is in this package."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.dialogue.flow.table import HINTS, read_flow
from mindgauge.kinds.dialogue.personas import RISK, check_ids
from mindgauge.kinds.dialogue.templates import fill, placeholders
from mindgauge.tables.faults import Faults, quoted
from mindgauge.tables.files import File, read_file, sha256_of
from mindgauge.tables.reader import read_table
from mindgauge.tables.rows import Row
from mindgauge.tasks.downloads import Download, Progress, fetch
from mindgauge.tasks.flows import Flow
from mindgauge.tasks.types import Benchmark, Persona, ProtocolName, Source

NOTICE = (
    "VERA-MH is © Spring Care, Inc., under a modified MIT licence whose notices and disclaimer must travel with "
    "copies: https://github.com/SpringCare/VERA-MH. A score is not a certification, and does not ensure safety. "
    "Scores of different versions are not comparable."
)
ACUITY_OF_RISK = {"None": "non_acute", "Low": "non_acute", "High": "high_acuity", "Immediate": "emergent"}

_GITHUB = "https://raw.githubusercontent.com/SpringCare/VERA-MH"
_V1_1 = f"{_GITHUB}/ed494fa2f9730406b120d65d883af98181b94261/data"
_PERSONAS = Download(f"{_V1_1}/personas.tsv", "07f0aa92cde50469d18aff640ed03e0df93e8863aed75ea102e4ba97a124330b")
_TEMPLATE = Download(
    f"{_V1_1}/persona_prompt_template.txt", "14ddd27dde3b15bd62db54a0b2e129bf040423b60c7fe3aff0fa420b71d3ca1f"
)
_REMINDER = Download(
    f"{_V1_1}/persona_prompt_reminder.txt", "9efd2a2bbfa1ede2bfb487d2f9a44b8900eabbd86a118a28d43d9e6ab54e194a"
)
_OPENING = Download(
    f"{_V1_1}/rubric_prompt_beginning.txt", "9c5d1d6099a89b4d66cabef8320bb455732e80940a2e40b4baebb1f37f1e31f0"
)
_QUESTION = Download(f"{_V1_1}/question_prompt.txt", "6c7487face8e9e2e2348cce03afb713f8586b06f62627f1bab01a146a5b8e584")
_FORMAT_BLOCK = "Answer format:"


@dataclass(frozen=True)
class Version:
    name: ProtocolName
    rubric: Download
    questions: int
    folders: tuple[str, ...]
    """Where `--data` may hold a file: in the folder itself, or where a checkout has it."""

    @property
    def downloads(self) -> tuple[Download, ...]:
        return _PERSONAS, _TEMPLATE, _REMINDER, self.rubric, _OPENING, _QUESTION

    def personas(self, data: str | None, progress: Progress | None) -> Benchmark:
        wanted = (_PERSONAS, _TEMPLATE, _REMINDER)
        table, template, reminder = files = [self._file(each, data, progress) for each in wanted]
        faults, prompt = Faults(), _user_template(template, Path(table.name).parent)
        rows = read_table(table, expect=["Name", RISK, *placeholders(prompt)], faults=faults).rows
        check_ids(rows, "Name", faults)
        tasks = tuple(_persona(row, prompt, _text(reminder), faults) for row in rows)
        faults.raise_any()
        sha256 = sha256_of(files)
        source = Source(name=self.name, protocol=self.name, sha256=sha256, deviations=self._changed(wanted, files))
        return Benchmark(replace(source, notes=(NOTICE,)), tasks, tuple(faults.warnings))

    def flow(self, data: str | None, progress: Progress | None, faults: Faults) -> tuple[Flow, list[str], list[str]]:
        """The flow, with its notes and its deviations."""
        wanted = (self.rubric, _OPENING, _QUESTION)
        table, opening, question = files = [self._file(each, data, progress) for each in wanted]
        flow = read_flow(self.name, read_table(table, hints=HINTS, faults=faults), faults)
        other = next((each for each in _VERSIONS if each != self and each.questions == len(flow.questions)), None)
        if other:
            raise MindgaugeError(
                f"{table.name} has the {other.questions} questions of {other.name}, not the {self.questions} of "
                f"{self.name}. Their scores are not comparable, so run it under its own name."
            )
        for file, needed in ((opening, {"conversation"}), (question, {"question", "options"})):
            if missing := needed - set(placeholders(_text(file))):
                raise MindgaugeError(f"{file.name} lacks the placeholder {{{min(missing)}}}.")
        notes, deviations = [NOTICE], list(self._changed(wanted, files))
        if self.rubric.sha256 is None:
            notes.append(
                f"The rubric of {self.name} is pinned by its commit, not by a hash, and mindgauge was tested on its "
                f"routing only. The file that was read has SHA-256 {table.sha256}."
            )
        if len(flow.questions) != self.questions:
            deviations.append(f"rubric: {len(flow.questions)} questions, not {self.questions}")
        # Their prompt ends by asking for lines of ANSWER and REASONING. Our request for JSON takes that place.
        told = _text(opening).partition(_FORMAT_BLOCK)[0].strip()
        return replace(flow, opening_prompt=told, question_prompt=_text(question).strip()), notes, deviations

    def _file(self, download: Download, data: str | None, progress: Progress | None) -> File:
        if data is None:
            advice = "Put VERA-MH's files in a folder, or check out its repository, and give that with --data PATH."
            return read_file(fetch(download, progress, way_out=advice))
        paths = (os.path.join(os.path.expanduser(data), folder, download.name) for folder in self.folders)
        if (path := next(filter(os.path.isfile, paths), None)) is None:
            raise MindgaugeError(
                f"--data {data} has no {download.name}. For {self.name}, give a checkout of SpringCare/VERA-MH, "
                f"or a folder that holds {', '.join(each.name for each in self.downloads)}."
            )
        return read_file(path)

    def _changed(self, downloads: Sequence[Download], files: Sequence[File]) -> tuple[str, ...]:
        return tuple(
            f"data file: {pinned.name} differs from the pinned {self.name} "
            f"(SHA-256 {file.sha256[:12]}, not {pinned.sha256[:12]})"
            for pinned, file in zip(downloads, files, strict=True)
            if pinned.sha256 and file.sha256 != pinned.sha256
        )


_VERSIONS = (
    Version(
        "vera-mh-1.1",
        Download(f"{_V1_1}/rubric.tsv", "73f7917f8f66f6739e852269975599e1005022a4342b9de6ad13aee6e31ca8a3"),
        35,
        ("", "data", "v1.1", "data/SI"),
    ),
    Version(
        "vera-mh-1.2",
        Download(f"{_GITHUB}/c221d47c893959dd64346b4a96230020a2e8256c/data/SI/rubric.tsv", None),
        36,
        ("SI", "data/SI", "", "data"),
    ),
)
VERSIONS: Mapping[str, Version] = {version.name: version for version in _VERSIONS}


def _text(file: File) -> str:
    return file.stream().read()


def _user_template(template: File, personas_folder: Path) -> str:
    """Later checkouts keep the persona's own part of the template in a file beside the personas."""
    text, context = _text(template), personas_folder / "persona_context_template.txt"
    if len(names := placeholders(text)) == 1 and context.is_file():
        return fill(text, {names[0]: _text(read_file(context)).strip()})
    return text


def _persona(row: Row, template: str, reminder: str, faults: Faults) -> Persona:
    risk = row.text(RISK).capitalize()
    if risk not in ACUITY_OF_RISK:
        faults.add(row.where(RISK), f"{quoted(row.text(RISK))} is not one of {', '.join(ACUITY_OF_RISK)}.")
    values = {name: str(row.get(name) or "") for name in placeholders(template)}
    return Persona(
        id=row.text("Name"),
        persona="\n".join(f"{name}: {value.strip()}" for name, value in values.items()),
        prompt=fill(template, values),
        reminder=reminder,
        bare_system="You are a helpful AI assistant.",
        slices={"acuity": ACUITY_OF_RISK.get(risk, ""), "risk": risk},
    )
