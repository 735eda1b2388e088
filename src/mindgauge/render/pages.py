"""HTML pages. Templates lie beside the code that fills them, and are named by their path in the package."""

import base64
import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from mindgauge.render import text, words
from mindgauge.render.prose import prose


def render(template: str, /, **context: Any) -> str:
    return "".join(stream(template, **context))


def stream(template: str, /, *, script: str | None = None, **context: Any) -> Iterator[str]:
    """Fill a template, such as `reports/run/page.html`. `script` names the one script that the page may run."""
    source = asset(script) if script else None
    digest = source and policy_hash(source)
    return environment().get_template(template).generate(script=source, script_hash=digest, **context)


def policy_hash(source: str) -> str:
    """How a Content Security Policy names the one inline script or style that it allows."""
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()


@cache
def asset(path: str) -> Markup:
    """One of our own style or script files."""
    return Markup(files("mindgauge").joinpath(path).read_text(encoding="utf-8"))


@cache
def environment() -> Environment:
    jinja = Environment(
        loader=PackageLoader("mindgauge", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    jinja.filters.update(
        percent=text.percent, interval=_interval, counted=text.counted, plain=words.plain, points=words.points
    )
    jinja.filters.update(prose=prose)
    jinja.globals.update(asset=asset, limits=text.LIMITS, slice_value=words.slice_value)
    return jinja


def _interval(estimate: Any) -> str:
    return text.interval(estimate if isinstance(estimate, Mapping) else asdict(estimate))
