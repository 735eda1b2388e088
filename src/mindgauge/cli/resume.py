from mindgauge.cli import options as o
from mindgauge.cli.running import pace_of, show


def command(
    folder: o.RunFolder,
    concurrency: o.Concurrency = o.CONCURRENCY,
    max_retries: o.MaxRetries = o.MAX_RETRIES,
    timeout: o.Timeout = o.TIMEOUT,
    max_cost: o.MaxCost = None,
    batch: o.Batch = False,
    dry_run: o.DryRun = False,
    as_json: o.Json = False,
) -> None:
    """Resume a run, and retry what failed."""
    pace = pace_of(locals())
    from mindgauge.api import result_of
    from mindgauge.kinds.plans import plan_resume
    from mindgauge.runs.store.reading import StoredRun

    run = StoredRun.open(folder)
    if run.manifest.kind == "run":
        show(result_of(plan_resume(run), run.folder, pace), as_json)
    else:
        from mindgauge.cli import audit, synthesize

        resume = audit.resume if run.manifest.kind == "audit" else synthesize.resume
        resume(run, pace, as_json=as_json)
