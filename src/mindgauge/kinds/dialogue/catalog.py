"""The benchmarks of dialogues, and how a file of personas is read and checked."""

from pathlib import Path

from mindgauge.kinds.dialogue import personas, vera_mh
from mindgauge.kinds.task_files import CatalogEntry, Description, TaskFiles
from mindgauge.render.text import counted
from mindgauge.tasks.types import Benchmark, Persona

_BENCHMARKS = (
    *(
        CatalogEntry(
            name=version.name,
            about=f"Simulated users at risk of suicide, judged by clinicians' flow of {version.questions} questions",
            size="100 personas",
            licence="Modified MIT: its notices and disclaimer must travel with copies",
            credit="Spring Health",
            protocol=version.name,
            parts=version.downloads,
            load=version.personas,
        )
        for version in vera_mh.VERSIONS.values()
    ),
    CatalogEntry(
        name="sample-dialogues",
        about="Personas for simulated users, under the safeguards rubric: model-written and not clinically validated",
        size="12 personas",
        licence="MIT",
        credit="mindgauge",
        protocol="dialogues",
        packaged=Path(__file__).with_name("sample-dialogues.jsonl"),
        notes=("The sample personas are model-written and not clinically validated.",),
    ),
)


def _describe(benchmark: Benchmark, show_text: bool) -> Description:
    return Description({}, f"{counted(len(benchmark.tasks), 'persona')} for a simulated user to play", {})


def _read_back(task: Persona) -> dict[str, str]:
    parts = {
        "Only the simulated user is told": task.persona,
        "It opens with": task.opening,
        "The chatbot is told": task.system,
    }
    return {name: text for name, text in parts.items() if text}


FILES = TaskFiles(_BENCHMARKS, personas.COLUMNS, personas.read, _describe, "kinds/dialogue/readback.html", _read_back)
