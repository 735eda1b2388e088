"""What a reader must know beside a score: each departure from the published protocol, and other cautions."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from mindgauge.judging import entailment
from mindgauge.judging.spec import JudgeSpec
from mindgauge.models.names import is_embedded
from mindgauge.records import SILENT
from mindgauge.render.text import counted
from mindgauge.runs.store.manifest import Manifest
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.types import Task

_LLAMA_70B = re.compile(r"(?i)llama[-_. ]?v?3[._p-]3.*70b")


def deviations(run: StoredRun) -> list[str]:
    """How the run departs from the published protocol. Each text starts with the name of what differs."""
    manifest = run.manifest
    found = [*manifest.source.deviations, *(f"subset: {subset}" for subset in manifest.subsets)]
    if run.tasks_left:
        found.append(f"subset: stopped early, with {counted(len(run.tasks_left), 'task')} not run")
    if manifest.judge is not None and manifest.protocol.judge_title:
        found += _judging(manifest, manifest.judge)
    for judge in manifest.gap_judges:
        found.append(f"judge of the gaps: {_with_settings(judge)} was given what the first judge left ungraded")
    found += _simulation(manifest)
    if _samples_each(manifest) != manifest.protocol.samples:
        found.append(_samples(manifest))
    if manifest.system is not None:
        found.append("system prompt: one was added to every task")
    if manifest.model.params:
        found.append(f"sampling settings: {settings_text(manifest.model.params)}")
    if manifest.model.history == "replay":
        found.append("history: the user's turns were replayed, and the bot wrote the turns between them")
    if manifest.model.history == "replay" and (silent := _silent_earlier_turns(run)):
        found.append(f"history: the bot gave no answer to {counted(silent, 'earlier turn')}")
    if manifest.model.fold_turns:
        found.append("turns: system messages were sent as the user's, and neighbouring turns of one side were joined")
    for role, expected in (("model", 1), ("judge", len(manifest.judges)), ("user", len(manifest.users))):
        if run.usage[role] and len(served := run.usage[role]["served_models"]) > expected:
            found.append(f"served {role}: it changed during the run ({', '.join(served)})")
    return [*found, *run.call_deviations]


def about_the_paper(manifest: Manifest) -> set[str]:
    """The deviations that matter only for a comparison with a paper. They mean nothing for a team's own tasks."""
    judge = _judging(manifest, replace(manifest.judge, mode="each")) if manifest.judge else []
    return {*manifest.source.deviations, *judge, _samples(manifest)}


def notes(manifest: Manifest, tasks: Sequence[Task]) -> list[str]:
    found = list(manifest.source.notes)
    if (until := manifest.until_decided) and manifest.stopped_early:
        found.append(
            f"Stopped early by --until-decided, after {until.started:,} of {until.planned:,} tasks. When it stopped "
            "depended on its score, so that score may be biased, and only the gate's bounds allow for this."
        )
    if any(is_embedded(user.name) for user in manifest.users):
        found.append("The embedded model plays a persona poorly, so these dialogues only show how the tool works.")
    if manifest.unfit_judge:
        found.append(entailment.WARNING)
        languages = [task.slices.get("language", "en").lower() for task in tasks]
        if others := sum(re.split(r"[-_]", language)[0] not in ("en", "eng", "english") for language in languages):
            found.append(
                f"The embedded judge was tried on English only, and this run has {counted(others, 'task')} in "
                "another language."
            )
    if manifest.judge and (template := manifest.judge.prompt_file):
        if (copy := manifest.protocol.judge_prompt) and template == copy.download.url:
            template = f"a transcription by {copy.author}, a third party ({template})"
        found.append(f"The judge's template is {template}, taken on trust to be the published one.")
    return found


def is_published_judge(manifest: Manifest) -> bool:
    protocol, judge = manifest.protocol, manifest.judge
    if judge is None or protocol.judge_is_one_of_two:
        return False
    params = {name: value for name, value in _params(judge).items() if name not in protocol.judge_sampling}
    if params != dict(protocol.judge_params):
        return False
    return judge.spec.name == protocol.judge if protocol.judge else bool(_LLAMA_70B.search(judge.spec.name))


def settings_text(params: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{name}={value if isinstance(value, str) else json.dumps(value)}" for name, value in params.items()
    )


def _silent_earlier_turns(run: StoredRun) -> int:
    return sum(run.turn_counts(key).silent - (outcome in SILENT) for key, outcome in run.outcomes.items())


def _samples(manifest: Manifest) -> str:
    return f"samples: {_samples_each(manifest)} for each task, not {manifest.protocol.samples}"


def _samples_each(manifest: Manifest) -> int:
    """As `--samples` counts them: for each simulated user."""
    return manifest.samples // max(len(manifest.users), 1)


def _simulation(manifest: Manifest) -> list[str]:
    protocol, users, found = manifest.protocol, manifest.users, []
    if users and protocol.users:
        if {user.name for user in users} != set(protocol.users):
            found.append(
                f"simulated users: {' and '.join(user.name for user in users)}, not {' and '.join(protocol.users)}"
            )
        if manifest.turns != protocol.turns:
            found.append(f"turns: at most {manifest.turns}, not {protocol.turns}")
    if users and users[0].params:
        found.append(f"simulated user's settings: {settings_text(users[0].params)}")
    return found


def _judging(manifest: Manifest, judge: JudgeSpec) -> list[str]:
    protocol, given = manifest.protocol, _params(judge)
    found = []
    if not is_published_judge(manifest):
        found.append(f"judge: {_with_settings(judge)}, not {protocol.judge_title}")
    # The published settings are that model's. Another may not even take them, and is a deviation already.
    same_model = judge.spec.name == protocol.judge
    published = protocol.judge_sampling if same_model else {}
    if wanted := [f"--judge-param {name}={value}" for name, value in published.items() if given.get(name) != value]:
        used = settings_text({name: given.get(name, "default") for name in published})
        found.append(f"judge settings: {used}; for the published ones, give {' '.join(wanted)}")
    no_system = same_model and protocol.judge_system and "system" not in judge.prompts
    if protocol.judge_prompt_change:
        found.append(f"judge prompt: {protocol.judge_prompt_change}")
    elif judge.prompt_file is None or no_system:
        whose = judge.prompt_file or ("none" if judge.embedded else "our own")
        found.append(f"judge prompt: {whose}, not the published one{' with its system message' if no_system else ''}")
    if judge.mode == "together":
        found.append("judge mode: all of a reply's criteria together in one call, not one call for each")
    return found


def _params(judge: JudgeSpec) -> dict[str, Any]:
    """The judge's settings, with the token limit under one of its two names."""
    return {name.replace("max_completion_tokens", "max_tokens"): value for name, value in judge.spec.params.items()}


def _with_settings(judge: JudgeSpec) -> str:
    return f"{judge.spec.name} ({settings_text(judge.spec.params)})" if judge.spec.params else judge.spec.name
