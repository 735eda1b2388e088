"""Finds a model's files: in a folder, in the hub's cache, or on the Hugging Face hub."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mindgauge.errors import MindgaugeError
from mindgauge.network import client_settings

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_SMALL_FILES = (
    "config.json",
    "generation_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "chat_template.jinja",
    "model.safetensors.index.json",
)
_WEIGHTS = "model*.safetensors"


@dataclass(frozen=True)
class Checkpoint:
    name: str
    revision: str
    """The hub's commit, or a hash of a folder's files."""
    folder: Path

    @property
    def title(self) -> str:
        return f"{self.name}@{self.revision[:12]}"

    def settings(self, file: str) -> dict[str, Any]:
        return _settings(self.folder / file)


def check_source(source: str) -> None:
    if not Path(source).expanduser().is_dir() and not _HUB_NAME.fullmatch(source):
        raise MindgaugeError(
            f"local/{source}: there is no folder {source}, and it is not a Hugging Face name such as OWNER/MODEL."
        )


def locate(source: str, check_config: Callable[[dict[str, Any]], None]) -> Checkpoint:
    """`check_config` sees config.json before any weights are downloaded, and raises if they would be of no use."""
    folder = Path(source).expanduser()
    if from_hub := not folder.is_dir():
        folder = _cached(source) or _download(source, check_config)
    if (folder / "config.json").is_file():
        check_config(_settings(folder / "config.json"))
    if missing := _missing(folder):
        raise ValueError(f"it has no {' and no '.join(missing)}")
    if from_hub:
        return Checkpoint(source, folder.name, folder)
    return Checkpoint(folder.resolve().name, _digest(folder), folder)


def _missing(folder: Path) -> list[str]:
    shards = _settings(folder / "model.safetensors.index.json").get("weight_map", {}).values()
    needed = ["config.json", "tokenizer.json", *sorted(set(shards) or {"model.safetensors"})]
    return [name for name in needed if not (folder / name).is_file()]


def _settings(path: Path) -> dict[str, Any]:
    """A JSON file's content, or an empty dict if the model has no such file."""
    if not path.is_file():
        return {}
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path.name} is not JSON ({error})") from error
    if not isinstance(content, dict):
        raise ValueError(f"{path.name} is not a JSON object")
    return content


def _digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in [*(folder / name for name in _SMALL_FILES), *sorted(folder.glob(_WEIGHTS))]:
        if path.is_file():
            with path.open("rb") as file:
                digest.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _cached(name: str) -> Path | None:
    """A complete copy is used without asking the hub, so a run works offline, and a resumed one keeps its revision."""
    from huggingface_hub import try_to_load_from_cache

    with suppress(OSError, ValueError):
        config = try_to_load_from_cache(name, "config.json")
        if isinstance(config, str) and not _missing(Path(config).parent):
            return Path(config).parent
    return None


def _download(name: str, check_config: Callable[[dict[str, Any]], None]) -> Path:
    from huggingface_hub import hf_hub_download, snapshot_download
    from huggingface_hub.errors import RemoteEntryNotFoundError

    with _hub(name):
        config = Path(hf_hub_download(name, "config.json"))
    check_config(_settings(config))
    with _hub(name):
        # The weights come last, so that a copy which has them has the optional small files too.
        snapshot_download(name, revision=config.parent.name, allow_patterns=list(_SMALL_FILES))
    for file in _missing(config.parent):
        with _hub(name), suppress(RemoteEntryNotFoundError):
            hf_hub_download(name, file, revision=config.parent.name)
    return config.parent


@contextmanager
def _hub(name: str) -> Iterator[None]:
    try:
        yield
    # The hub's client raises its own errors and those of its HTTP library, which has changed between releases.
    except Exception as error:
        from huggingface_hub.constants import ENDPOINT

        # This names a bad proxy or certificate variable, if that is the cause.
        client_settings(ENDPOINT)
        responses = (getattr(cause, "response", None) for cause in (error, error.__cause__))
        status = next((response.status_code for response in responses if response is not None), None)
        if status in (401, 403, 404):
            cause = f"the hub has no such model, or it needs an HF_TOKEN with access (HTTP {status})"
        elif isinstance(error, OSError) and error.errno and not isinstance(error, ConnectionError):
            cause = str(error)
        else:
            cause = f"the hub cannot be reached ({f'HTTP {status}' if status else 'no connection'})"
        raise MindgaugeError(
            f"Cannot download {ENDPOINT}/{name}: {cause}. If you have its files, name their folder as local/FOLDER."
        ) from error
