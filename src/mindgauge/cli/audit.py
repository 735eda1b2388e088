from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from mindgauge.cli import options as o
from mindgauge.cli.output import print_either
from mindgauge.cli.running import judge_of, pace_of

app = typer.Typer(no_args_is_help=True, help="Measure how far a judge can be trusted, and correct its score.")
Size = Annotated[int, Option("--limit", metavar="N", min=1, help="How many tasks to sample, with one reply each.")]


@app.command("judge")
@o.with_options(o.judge, o.pace)
def against_physicians(
    labels: Annotated[str, Argument(metavar="kqa|healthbench|vera-mh", help="The set of public labels.")],
    like: Annotated[
        Path | None, Option("--like", metavar="RUN", help="Audit this run's judge, with its prompt, mode and settings.")
    ] = None,
    data: Annotated[Path | None, Option("--data", metavar="PATH", help="A local copy of the labels.")] = None,
    limit: Annotated[int | None, Option("--limit", metavar="N", help="A seeded sample of N replies.")] = None,
    seed: o.Seed = 0,
    out: o.Out = None,
    html: o.Html = None,
    as_json: o.Json = False,
    **options: Any,
) -> None:
    """Measure a judge against physicians' or clinicians' public labels."""
    judging, pace = judge_of(options), pace_of(options)
    from mindgauge.audit.clinicians import results as clinicians
    from mindgauge.audit.physicians.results import judge_to_audit, public_plan
    from mindgauge.cli.auditing import run_audit
    from mindgauge.reports.inputs import protect_inputs
    from mindgauge.reports.progress import download_progress
    from mindgauge.runs.store.reading import StoredRun

    run = StoredRun.open(like) if like else None
    protect_inputs([run] if run else [], html, also=[data, judging.judge_prompt])
    with download_progress() as progress:
        if labels == clinicians.NAME:
            plan = clinicians.rated_plan(judging, run, data=data, limit=limit, seed=seed, progress=progress)
        else:
            chosen, protocol = judge_to_audit(judging, run)
            plan = public_plan(labels, chosen, protocol, data=data, limit=limit, seed=seed, progress=progress)
    run_audit(plan, out, pace, as_json, html)


@app.command()
@o.with_options(o.judge, o.pace)
def correct(
    folder: o.RunFolder,
    judge: o.Judge,
    limit: Size = 100,
    seed: o.Seed = 0,
    out: o.Out = None,
    html: o.Html = None,
    as_json: o.Json = False,
    **options: Any,
) -> None:
    """Correct a run's score, with a stronger judge on a sample."""
    judging, pace = judge_of({"judge": judge, **options}), pace_of(options)
    from mindgauge.audit.correction.stronger_judge import correction_plan
    from mindgauge.cli.auditing import run_audit
    from mindgauge.kinds.judges import make_judge
    from mindgauge.reports.inputs import protect_inputs
    from mindgauge.runs.store.reading import StoredRun

    run = StoredRun.open(folder)
    protect_inputs([run], html, also=[judging.judge_prompt])
    plan, out = correction_plan(run, make_judge(judging, run.manifest.protocol, run.tasks), limit, seed, out)
    run_audit(plan, out, pace, as_json, html, run)


def _add_probe(name: str, about: str) -> None:
    @app.command(name, help=about)
    @o.with_options(o.judge_address, o.pace)
    def command(
        folder: o.RunFolder,
        limit: Size = 100,
        seed: o.Seed = 0,
        out: o.Out = None,
        as_json: o.Json = False,
        **options: Any,
    ) -> None:
        address, pace = judge_of(options), pace_of(options)
        from mindgauge.audit.jobs import judge_in
        from mindgauge.audit.probes.perturbations import modes_plan, probe_plan
        from mindgauge.cli.auditing import run_audit
        from mindgauge.runs.store.reading import StoredRun

        run = StoredRun.open(folder)
        plan = (probe_plan if name == "probe" else modes_plan)(run, judge_in(run, address), limit, seed)
        run_audit(plan, out, pace, as_json)


_add_probe("probe", "Count the verdicts that change when a reply is repeated, padded, or addresses the judge.")
_add_probe("together", "Measure --judge-mode together against the published mode, on a sample.")


@app.command()
def bias(
    folders: Annotated[list[Path], Argument(metavar="RUN...", help="Runs of several models, and their regrades.")],
    review: Annotated[
        list[Path] | None, Option("--review", metavar="DIR", help="A review kept outside its run folder. Repeatable.")
    ] = None,
    vendor: Annotated[
        list[str] | None, Option("--vendor", metavar="NAME=VENDOR", help="Who made a model or judge. Repeatable.")
    ] = None,
    as_json: o.Json = False,
) -> None:
    """Compare judges on the same replies: agreement, ranking and vendor bias."""
    from mindgauge.audit.probes.across_judges import across_judges, judges_text
    from mindgauge.cli.auditing import labels_by_origin
    from mindgauge.runs.store.reading import StoredRun

    runs = [StoredRun.open(folder) for folder in folders]
    result = across_judges(runs, labels_by_origin(runs, review or ()), vendor or ())
    print_either(result, judges_text(result), as_json)
