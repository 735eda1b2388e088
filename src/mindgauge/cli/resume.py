from typing import Any

from mindgauge.cli import options as o
from mindgauge.cli.running import pace_of, show


@o.with_options(o.pace)
def command(folder: o.RunFolder, as_json: o.Json = False, **options: Any) -> None:
    """Resume a run, and retry what failed."""
    pace = pace_of(options)
    from mindgauge.api import result_of
    from mindgauge.kinds.plans import plan_resume
    from mindgauge.runs.store.reading import StoredRun

    run = StoredRun.open(folder)
    if run.manifest.kind == "run":
        show(result_of(plan_resume(run), run.folder, pace), as_json)
    else:
        from mindgauge.cli import auditing, synthesize

        resume = auditing.resume if run.manifest.kind == "audit" else synthesize.resume
        resume(run, pace, as_json=as_json)
