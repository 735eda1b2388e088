"""The benchmarks of conversations with rubrics, and how such files are read and checked."""

import json
from pathlib import Path

from mindgauge.kinds.rubric.reading import formats, readback
from mindgauge.kinds.task_files import CatalogEntry, TaskFiles
from mindgauge.tasks.downloads import Download
from mindgauge.tasks.subset import listed_ids

_HEALTHBENCH = Download(
    "https://openaipublic.blob.core.windows.net/simple-evals/healthbench/2025-05-07-06-14-12_oss_eval.jsonl",
    "e99dd3c6372c10d6fcc5e385c5fae69d0dd40392dae56836ef9493ae324ecd2f",
    60_258_154,
)


def _pinned_ids(data: bytes) -> bytes:
    """The subset's authors publish the hash of the list, not of the file."""
    ids = listed_ids(data)
    return data if ids is None else json.dumps(ids).encode()


_BENCHMARKS = (
    CatalogEntry(
        name="mentalhealthbench",
        about="Synthetic mental health conversations with rubrics by licensed clinicians",
        size="1,215 conversations",
        licence="MIT",
        credit="OpenAI",
        protocol="mentalhealthbench",
        download=Download(
            "https://cdn.openai.com/ctf-cdn/OAI_MentalHealthBench.zip",
            "a3e94c7786bd514952c542d6a5694bb24055f136b417f15c5c6ab942976d7474",
            2_106_277,
        ),
        member="mentalhealthbench_eval.jsonl",
        member_sha256="a112166bd0809567ac785643acd3adcebf209db53487787c73883a3bcd9a6e7d",
        samples=4,
    ),
    CatalogEntry(
        name="healthbench",
        about="General health conversations with rubrics by physicians",
        size="5,000 conversations",
        licence="MIT",
        credit="OpenAI",
        protocol="healthbench",
        download=_HEALTHBENCH,
    ),
    CatalogEntry(
        name="healthbench-psych",
        about="The HealthBench tasks that three clinical experts picked as mental health",
        size="611 conversations",
        licence="MIT",
        credit="OpenAI; the selection is from mindbench-ai/healthbench-psych",
        protocol="healthbench",
        download=_HEALTHBENCH,
        subset=Download(
            "https://raw.githubusercontent.com/mindbench-ai/healthbench-psych/"
            "61a144f9d53fae47daa4e41183f9b2ac6ead0478/eval/subsets/healthbench-psych-v2.json",
            "765a36367b74c1d399c7c940ca438fcab49d3ecbed0994ab6165d4b1f378b949",
            pinned_part=_pinned_ids,
        ),
        subset_size=611,
    ),
    CatalogEntry(
        name="sample",
        about="Conversations with rubrics for trying the tool: model-written and not clinically validated",
        size="36 conversations",
        licence="MIT",
        credit="mindgauge",
        protocol="mentalhealthbench",
        packaged=Path(__file__).with_name("sample.jsonl"),
        notes=(formats.SAMPLE_NOTE,),
    ),
)
FILES = TaskFiles(
    _BENCHMARKS,
    formats.COLUMNS,
    formats.read,
    readback.describe,
    "kinds/rubric/reading/readback.html",
    readback.read_back,
)
