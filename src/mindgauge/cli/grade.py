from typing import Annotated, Any

from typer import Argument, Option

from mindgauge.cli import options as o
from mindgauge.cli.running import show


def _own(
    transcripts: Annotated[str, Argument(metavar="TRANSCRIPTS", help="A file of transcripts, or a folder of them.")],
    rubric: Annotated[
        str, Option(metavar="R", help="A standing rubric or a question flow: a file, safeguards or vera-mh-1.1.")
    ],
    label: o.Label = None,
    group: o.Group = None,
    out: o.Out = None,
) -> None: ...


@o.with_options(_own, o.judge, o.reading, o.subset, o.pace)
def command(as_json: o.Json = False, **options: Any) -> None:
    """Judge conversations that have already taken place. They are sent to the judge, and to nobody else."""
    from mindgauge.api import run_config
    from mindgauge.config import GradeConfig, options_of

    show(run_config(options_of(GradeConfig, options)), as_json)
