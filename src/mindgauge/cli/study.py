"""`mindgauge study`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from mindgauge.cli import serving
from mindgauge.cli.options import Json, Seed, Where
from mindgauge.cli.output import print_either, print_json, say, tell
from mindgauge.errors import MindgaugeError
from mindgauge.render.text import counted
from mindgauge.review.database import Database
from mindgauge.review.people import person_named

app = Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Ask users what they value in a reply, and compare that with what experts value.",
)

Folder = Annotated[Path, Argument(metavar="STUDY", help="A study's folder.")]


@app.command()
def start(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Runs of one benchmark, whose replies are rated.")],
    out: Annotated[Path, Option("--out", metavar="DIR", help="A new folder for the study.")],
    participants: Annotated[int, Option("--participants", metavar="N", min=1, max=1000, help="Links to make.")],
    each: Annotated[int, Option("--each", metavar="N", min=1, help="Conversations for each participant.")] = 8,
    where: Where = None,
    limit: Annotated[
        int | None, Option("--limit", metavar="N", help="Conversations in all. Default: enough for four readers each.")
    ] = None,
    seed: Seed = 0,
    consent: Annotated[
        Path | None, Option("--consent", metavar="FILE", help="Your own text, to add to the consent page.")
    ] = None,
    hide: serving.Hide = None,
    port: serving.Port = None,
    public_url: serving.PublicUrl = None,
    as_json: Json = False,
) -> None:
    """Draw non-acute conversations, and make a code and a private link for each participant."""
    from mindgauge.review.hiding import Hider
    from mindgauge.review.study.start import start_study
    from mindgauge.runs.store.reading import StoredRun
    from mindgauge.tables.files import read_text

    terms = read_text(consent).strip() if consent else None
    hiders = [Hider(StoredRun.open(run), hide or []) for run in runs]
    with Database.create(out, "study") as database:
        database.set("consent", terms)
        serving.remember_address(database, port, public_url)
        chosen = start_study(database, hiders, participants, each, where or (), limit, seed)
    for warning in dict.fromkeys(hider.warning for hider in hiders):
        tell(f"Warning: {warning}")
    languages = sorted({task.slices["language"] for task in chosen if "language" in task.slices})
    if len(languages) > 1:
        tell(f"Warning: anyone may get any of the languages {', '.join(languages)}. --where language=X picks one.")
    with Database.open(out, read_only=True) as database:
        if as_json:
            print_json({"format": 1, "folder": str(out), "tasks": len(chosen), "links": serving.links_of(database)})
            return
        say(f"Drew {counted(len(chosen), 'non-acute conversation')}; each participant gets {min(each, len(chosen))}.")
        serving.print_links(database)
        say(f"The links work while this runs: mindgauge study serve {shlex.quote(str(out))}")


@app.command()
def serve(
    folder: Folder,
    host: serving.Host = serving.LOOPBACK,
    port: serving.Port = None,
    public_url: serving.PublicUrl = None,
) -> None:
    """Serve the participants' pages."""
    serving.serve_folder(folder, "study", host, port, public_url)


@app.command()
def results(
    folder: Folder,
    html: Annotated[Path | None, Option("--html", metavar="FILE", help="Also write the results as a page.")] = None,
    as_json: Json = False,
) -> None:
    """Compare what participants value with the experts' rubrics. This changes no benchmark and no score."""
    from mindgauge.render.files import write_text
    from mindgauge.review.study.results import results_page, results_text, study_results

    with Database.open(folder, "study", read_only=True) as database:
        found = study_results(database)
        if html:
            if html.exists() and html.samefile(database.path):
                raise MindgaugeError(f"--html {html} is the study itself. Give another name.")
            write_text(html, results_page(database, found))
            tell(f"Wrote {html}.")
    print_either(found, results_text(found), as_json)


@app.command()
def withdraw(folder: Folder, code: Annotated[str, Argument(metavar="CODE", help="The participant's code.")]) -> None:
    """Delete the answers of a participant who asks you to. This cannot be undone."""
    from mindgauge.review.study import store

    with Database.open(folder, "study") as database, database.transaction():
        person = person_named(database, code)
        store.withdraw(database, person)
    say(f"The answers of {person.name} are deleted. Results and copies that you made earlier still hold them.")
