"""Fills the app's pages. Style and script travel inside each page, and the browser may run nothing else."""

import base64
import hashlib
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from mindgauge.render.prose import prose
from mindgauge.render.text import counted
from mindgauge.review.web.work import LONGEST_TEXT, Page, Work


class Frame:
    def __init__(self, work: Work) -> None:
        style = _joined("web/app.css", *filter(None, [work.style]))
        script = _joined("web/merging.js", "web/saving.js", "web/keys.js")
        self._environment = Environment(
            loader=PackageLoader("mindgauge", "review"),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self._environment.filters.update(prose=prose, counted=counted)
        self._environment.globals.update(
            style=Markup(style), script=Markup(script), title=work.title, longest_text=LONGEST_TEXT
        )
        self.policy = (
            f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'; connect-src 'self'; "
            "img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
        )

    def fill(self, page: Page, **common: Any) -> bytes:
        html = self._environment.get_template(page.template).render({**common, **page.context})
        return html.encode(errors="replace")


def _joined(*paths: str) -> str:
    return "\n".join((files("mindgauge.review") / path).read_text(encoding="utf-8") for path in paths)


def _digest(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
