"""`mindgauge check`"""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mindgauge.cli.options import Data, Json, KeyBase, Map, Type
from mindgauge.cli.output import print_either, print_json, tell
from mindgauge.errors import MindgaugeError

File = Annotated[str | None, Argument(metavar="FILE", help="A task file or a rubric, or the name of one.")]
Html = Annotated[
    Path | None, Option("--html", metavar="FILE", help="Write a page that reads each criterion back in plain words.")
]
Template = Annotated[
    Path | None, Option("--template", metavar="FILE", help="Write a spreadsheet to fill in: .xlsx or .csv.")
]
RubricTemplate = Annotated[
    Path | None, Option("--rubric-template", metavar="FILE", help="Write a standing rubric to fill in: .xlsx or .csv.")
]


def command(
    file: File = None,
    data: Data = None,
    type_: Type = None,
    map_: Map = None,
    key_base: KeyBase = None,
    html: Html = None,
    template: Template = None,
    rubric_template: RubricTemplate = None,
    json: Json = False,
) -> None:
    """Read a task file or a rubric, describe it, and name each fault by line and field."""
    from mindgauge.kinds.catalog import describe, readback_page
    from mindgauge.kinds.load import load_benchmark
    from mindgauge.kinds.rubric.reading.template import write_template
    from mindgauge.kinds.rubrics import describe_rubric, is_rubric
    from mindgauge.render.files import write_text
    from mindgauge.reports.progress import download_progress
    from mindgauge.tables.faults import FileFaults
    from mindgauge.tasks.types import Reading

    if sum(given is not None for given in (file, template, rubric_template)) != 1 or (html and file is None):
        raise MindgaugeError("Give either a FILE to check, or --template FILE to write a new spreadsheet.")
    if file is None:
        write_template(path := Path(template or rubric_template or ""), standing=template is None)
        advice = "Fill it in, with one row for each criterion, then give it to `mindgauge check`."
        print_either({"template": str(path)}, f"Wrote {path}. {advice}", json)
        return
    if html and html.exists() and any(os.path.exists(path) and html.samefile(path) for path in (file, data or "")):
        raise MindgaugeError(f"--html {html} would overwrite the tasks. Give the page another name.")
    reading = Reading(data=data, type=type_, map=tuple(map_ or ()), key_base=key_base)
    try:
        with download_progress() as progress:
            if is_rubric(file):
                facts, text, page = describe_rubric(file)
            else:
                benchmark = load_benchmark(file, reading, progress=progress)
                (facts, text), page = describe(benchmark), readback_page(benchmark) if html else ""
    except FileFaults as error:
        if json:
            print_json({"faults": error.faults})
        raise
    if html:
        write_text(html, page)
        tell(f"Wrote {html}.")
    print_either({**facts, "faults": []}, text, json)
