from typing import Annotated, Any

from typer import Option

from mindgauge.cli import options as o
from mindgauge.cli.running import judge_of, pace_of, show


@o.with_options(o.judge, o.subset, o.pace)
def command(
    folder: o.RunFolder,
    judge: o.Judge,
    only_ungraded: Annotated[
        bool, Option("--only-ungraded", help="Keep the run's verdicts, and judge only what it left ungraded.")
    ] = False,
    out: o.Out = None,
    as_json: o.Json = False,
    **options: Any,
) -> None:
    """Judge a run's replies again, into a new run folder."""
    from mindgauge.api import result_of
    from mindgauge.config import options_of
    from mindgauge.kinds.plans import Subset, plan_regrade
    from mindgauge.kinds.summary import require_scored
    from mindgauge.runs.store.reading import StoredRun

    run = StoredRun.open(folder)
    require_scored(run)
    plan = plan_regrade(
        run, judge_of({"judge": judge, **options}), options_of(Subset, options), only_ungraded=only_ungraded
    )
    show(result_of(plan, out, pace_of(options)), as_json)
