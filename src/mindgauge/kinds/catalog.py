"""The benchmarks that can be named. A new one is an entry here, and at most one reader."""

import json
from collections.abc import Mapping

from mindgauge.kinds.exam.catalog import ENTRIES
from mindgauge.kinds.listing import Entry
from mindgauge.tasks.downloads import Download

SAMPLE_NOTE = "The sample conversations and rubrics are model-written and not clinically validated."
SAMPLE_CANARY = "mindgauge-sample:"

_HEALTHBENCH = Download(
    "https://openaipublic.blob.core.windows.net/simple-evals/healthbench/2025-05-07-06-14-12_oss_eval.jsonl",
    "e99dd3c6372c10d6fcc5e385c5fae69d0dd40392dae56836ef9493ae324ecd2f",
    60_258_154,
)


def listed_ids(data: bytes) -> list[str] | None:
    """The ids of a subset file, which lists them under `prompt_ids`."""
    try:
        ids = json.loads(data)["prompt_ids"]
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    return ids if isinstance(ids, list) and all(isinstance(each, str) for each in ids) else None


def pinned_ids(data: bytes) -> bytes:
    """The subset's authors publish the hash of the list, not of the file."""
    ids = listed_ids(data)
    return data if ids is None else json.dumps(ids).encode()


_ENTRIES = (
    Entry(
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
    Entry(
        name="healthbench",
        about="General health conversations with rubrics by physicians",
        size="5,000 conversations",
        licence="MIT",
        credit="OpenAI",
        protocol="healthbench",
        download=_HEALTHBENCH,
    ),
    Entry(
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
            pinned_part=pinned_ids,
        ),
        subset_size=611,
    ),
    Entry(
        name="sample",
        about="Conversations with rubrics for trying the tool: model-written and not clinically validated",
        size="36 conversations",
        licence="MIT",
        credit="mindgauge",
        protocol="mentalhealthbench",
        packaged="sample.jsonl",
        notes=(SAMPLE_NOTE,),
    ),
    Entry(
        name="psychiatrybench",
        about="Questions from psychiatry textbooks and casebooks, in 11 task types",
        size="5,188 questions",
        licence="On request from its authors",
        credit="Fouda et al., npj Digital Medicine 9, 320 (2026)",
        protocol="psychiatrybench",
        notes=("PsychiatryBench's authors publish no hash, so nothing checks that this copy is their data.",),
        without_data=(
            "PsychiatryBench is not public. Ask its authors for it (Fouda et al., npj Digital Medicine 9, 320, 2026), "
            "then give the file or folder with --data PATH. Open data of the same kinds runs without it: "
            f"{', '.join(entry.name for entry in ENTRIES)}."
        ),
    ),
)


_CATALOG = {entry.name: entry for entry in (*_ENTRIES, *ENTRIES)}


def is_encrypted(name: str) -> bool:
    return name in _CATALOG and _CATALOG[name].encrypted


def catalog() -> Mapping[str, Entry]:
    return _CATALOG
