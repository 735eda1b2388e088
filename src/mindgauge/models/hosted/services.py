"""The address of each hosted service, and where its key comes from."""

import os
import re
from dataclasses import dataclass, field, replace
from urllib.parse import urlsplit

from mindgauge.errors import MindgaugeError
from mindgauge.models.types import ModelSpec
from mindgauge.network import is_web_address


@dataclass(frozen=True, kw_only=True)
class Service:
    url: str | None = None
    url_variable: str | None = None
    path: str = ""
    """Added to an address that has no path."""
    key_variables: tuple[str, ...] = ()
    needs_key: bool = True
    token_limit: str | None = None
    """The name under which the service reads the limit on output tokens."""
    cuts_silently: bool = False
    """It drops old turns, and reports no error, when a conversation outgrows the context."""


_OPENAI = Service(url="https://api.openai.com/v1", url_variable="OPENAI_BASE_URL", key_variables=("OPENAI_API_KEY",))
SERVICES = {
    "openai": replace(_OPENAI, token_limit="max_completion_tokens"),
    "openai-responses": replace(_OPENAI, token_limit="max_output_tokens"),
    "anthropic": Service(
        url="https://api.anthropic.com",
        url_variable="ANTHROPIC_BASE_URL",
        key_variables=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        token_limit="max_tokens",
    ),
    "google": Service(
        url="https://generativelanguage.googleapis.com/v1beta/openai",
        key_variables=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    ),
    "openrouter": Service(
        url="https://openrouter.ai/api/v1",
        url_variable="OPENROUTER_BASE_URL",
        key_variables=("OPENROUTER_API_KEY",),
        cuts_silently=True,
    ),
    "azure": Service(
        url_variable="AZURE_OPENAI_ENDPOINT",
        path="/openai/v1",
        key_variables=("AZURE_OPENAI_API_KEY",),
        token_limit="max_completion_tokens",
    ),
    "ollama": Service(
        url="http://localhost:11434",
        url_variable="OLLAMA_HOST",
        path="/v1",
        key_variables=("OLLAMA_API_KEY",),
        needs_key=False,
        token_limit="max_tokens",
        cuts_silently=True,
    ),
    "compatible": Service(needs_key=False),
}


@dataclass(frozen=True)
class Access:
    url: str
    key: str | None = field(repr=False)
    key_advice: str
    """What to tell the user when the server rejects the key."""


def access(provider: str, spec: ModelSpec) -> Access:
    service = SERVICES[provider]
    url = _address(service, spec)
    if spec.api_key_env:
        return Access(url, secret(spec.api_key_env, spec.name), f"Check {spec.api_key_env}.")
    for variable in service.key_variables:
        if os.environ.get(variable, "").strip():
            return Access(url, secret(variable, spec.name), f"Check {variable}.")
    if service.needs_key:
        raise MindgaugeError(f"{spec.name} needs a key: set {service.key_variables[0]}.")
    return Access(url, None, "No key was sent. Name its variable with --api-key-env or --judge-api-key-env.")


def secret(variable: str, user: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", variable):
        # Not repeated here, since it may well be the key.
        raise MindgaugeError(f"{user}: give the name of the environment variable that holds the key, not the key.")
    value = os.environ.get(variable, "").strip()
    if not value:
        raise MindgaugeError(f"{user} needs the environment variable {variable}, which is not set.")
    if not (value.isascii() and value.isprintable()):
        raise MindgaugeError(f"{variable} holds a line break or a character outside ASCII. Set it again.")
    return value


def _address(service: Service, spec: ModelSpec) -> str:
    url = (spec.base_url or os.environ.get(service.url_variable or "") or service.url or "").strip()
    if not url:
        variable = f"set {service.url_variable}, or " if service.url_variable else ""
        raise MindgaugeError(f"{spec.name} needs an address: {variable}give --base-url (--judge-base-url for a judge).")
    if service is SERVICES["ollama"] and "://" not in url:
        # Ollama's own variable is a host, with or without a port.
        url = f"http://{url}" if re.search(r":\d+(/|$)", url) else f"http://{url}:11434"
    if re.search(r"[?#]|//[^/]*@", url):
        raise MindgaugeError(
            f"The address of {spec.name} holds a password or a query, which would be stored with the run. "
            "Leave it out, and name a key's variable with --api-key-env."
        )
    if not is_web_address(url):
        raise MindgaugeError(f"The address of {spec.name}, {url!r}, should look like http://localhost:8000/v1.")
    url = url.rstrip("/").removesuffix("/chat/completions").removesuffix("/responses")
    if service is SERVICES["anthropic"]:
        return url.removesuffix("/v1/messages").removesuffix("/v1")
    return url if urlsplit(url).path else url + service.path
