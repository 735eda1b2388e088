"""The docs name only what exists, and all that exists."""

import re
import shlex
from pathlib import Path

import pytest
import typer

from mindgauge.cli.main import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def commands(group=None, path=()):
    for name, command in (group or typer.main.get_command(app)).commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (*path, name))
        else:
            yield (
                (*path, name),
                {flag for parameter in command.params for flag in parameter.opts if flag.startswith("--")},
            )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_every_command_line_in_the_docs_uses_real_options():
    known = dict(commands())
    text = "\n".join(page.read_text() for page in PAGES).replace("\\\n", " ")
    lines = [
        shlex.split(line, comments=True)
        for line in re.findall(r"(?m)^ *mindgauge ([a-z]+ (?=\S*\s*(?:$|.*--)).*)", text)
    ]
    assert len(lines) > 30
    for words in lines:
        flags = known.get(tuple(words[:2])) or known[(words[0],)]
        assert {word for word in words if word.startswith("--")} <= flags, words


def test_every_option_is_in_the_docs():
    named = set(re.findall(r"--[a-z-]+", "\n".join(page.read_text() for page in PAGES)))
    assert {(path, flag) for path, flags in commands() for flag in flags if flag not in named} == set()
