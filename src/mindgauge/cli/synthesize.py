"""`mindgauge synthesize`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from mindgauge.cli import options as o
from mindgauge.cli.output import INCOMPLETE, print_either, say, tell
from mindgauge.cli.running import pace_of, show_forecast

if TYPE_CHECKING:
    from mindgauge.authoring.synthesis.job import Job
    from mindgauge.runs.engine.pace import Pace
    from mindgauge.runs.store.reading import StoredRun


def _print_starter(wanted: bool) -> None:
    if wanted:
        from mindgauge.authoring.templates import packaged

        say(packaged("data/starter-plan.toml").rstrip())
        raise Exit


@o.with_options(o.model, o.pace)
def command(
    plan: Annotated[Path, Argument(metavar="PLAN", help="A plan in TOML: topics, and the wanted mix.")],
    starter: Annotated[
        bool,
        Option(
            "--starter", help="Print a plan with the published mix, and stop.", callback=_print_starter, is_eager=True
        ),
    ] = False,
    not_like: Annotated[
        Path | None,
        Option("--not-like", metavar="FILE", help="Reject text that shares 8 words in a row with this private file."),
    ] = None,
    attempts: Annotated[
        int | None, Option("--attempts", metavar="N", min=1, max=100, help="Tries for each conversation. Default: 5.")
    ] = None,
    out: o.Out = None,
    as_json: o.Json = False,
    **options: Any,
) -> None:
    """Have a model write invented conversations from a plan, for experts to write rubrics for."""
    pace = pace_of(options)
    from mindgauge.authoring.synthesis.job import new_job
    from mindgauge.authoring.synthesis.plan import read_plan
    from mindgauge.models.spec import model_spec

    spec = model_spec(options["model"], **{key: options[key] for key in ("base_url", "api_key_env", "param", "price")})
    job = new_job(read_plan(plan), plan.name, spec, out, attempts=attempts, not_like=not_like)
    _show(job, pace, as_json)


def resume(run: "StoredRun", pace: "Pace", *, as_json: bool) -> None:
    from mindgauge.authoring.synthesis.job import stored_job

    _show(stored_job(run), pace, as_json)


def _show(job: "Job", pace: "Pace", as_json: bool) -> None:
    from mindgauge.authoring.synthesis.job import dry_run, report_text, report_warnings, run_synthesis
    from mindgauge.reports.progress import watched
    from mindgauge.reports.run.wording import spend_line
    from mindgauge.runs.store.reading import resume_command

    if pace.dry_run:
        show_forecast(watched(dry_run(job, pace)), as_json)
        return
    report = watched(run_synthesis(job, pace))
    print_either(report, f"{report_text(report)}\n{spend_line(report['usage'])}", as_json)
    for warning in report_warnings(report):
        tell(warning)
    if report["failures"]:
        tell(f"To retry those: {resume_command(Path(report['folder']))}")
    if not report["complete"] or not report["file"]:
        raise Exit(INCOMPLETE)
