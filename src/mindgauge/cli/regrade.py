from typing import Annotated

from typer import Option

from mindgauge.cli import options as o
from mindgauge.cli.running import judge_of, pace_of, show


def command(
    folder: o.RunFolder,
    judge: o.Judge,
    judge_base_url: o.JudgeBaseUrl = None,
    judge_api_key_env: o.JudgeApiKeyEnv = None,
    judge_param: o.JudgeParam = None,
    judge_price: o.JudgePrice = None,
    judge_prompt: o.JudgePrompt = None,
    judge_mode: o.JudgeMode = "each",
    where: o.Where = None,
    limit: o.Limit = None,
    seed: o.Seed = 0,
    concurrency: o.Concurrency = o.CONCURRENCY,
    max_retries: o.MaxRetries = o.MAX_RETRIES,
    timeout: o.Timeout = o.TIMEOUT,
    max_cost: o.MaxCost = None,
    batch: o.Batch = False,
    dry_run: o.DryRun = False,
    only_ungraded: Annotated[
        bool, Option("--only-ungraded", help="Keep the run's verdicts, and fill only its gaps.")
    ] = False,
    out: o.Out = None,
    as_json: o.Json = False,
) -> None:
    """Judge a run's replies again, into a new run folder."""
    judging, pace = judge_of(locals()), pace_of(locals())
    from mindgauge.api import result_of
    from mindgauge.kinds.plans import Subset, plan_regrade
    from mindgauge.kinds.summary import require_scored
    from mindgauge.runs.store.reading import StoredRun

    run = StoredRun.open(folder)
    require_scored(run)
    plan = plan_regrade(run, judging, Subset(where=where or (), limit=limit, seed=seed), only_ungraded=only_ungraded)
    show(result_of(plan, out, pace), as_json)
