"""`mindgauge review`: the web app in which clinicians grade replies and write rubrics."""

import shlex
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, cast

import typer
from typer import Argument, Option

from mindgauge.cli import options, serving
from mindgauge.cli.output import INCOMPLETE, print_either, print_json, say, tell
from mindgauge.errors import MindgaugeError
from mindgauge.render.text import counted
from mindgauge.review.database import IN_A_RUN, Database
from mindgauge.review.people import person_named, remove_person, renew_link
from mindgauge.review.web.work import Team, work_of

app = typer.Typer(
    help="Have clinicians grade a run's replies blind, or write rubrics, in a browser.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Review = Annotated[Path, Argument(metavar="REVIEW", help="A review folder, or the run that holds one.")]


@app.command()
def start(
    run: options.RunFolder,
    reviewer: Annotated[list[str] | None, Option(metavar="NAME", help="A name or a code. Repeatable.")] = None,
    tasks: Annotated[int | None, Option(metavar="N", min=1, help="Tasks to draw. Default: 100.")] = None,
    overlap: Annotated[
        float | None, Option(metavar="SHARE", help="The share, 0 to 1, that two reviewers get. Default: 0.25.")
    ] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Seeds the sample. Default: 0.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="The review folder. Default: RUN/review.")] = None,
    hide: serving.Hide = None,
    port: serving.Port = None,
    public_url: serving.PublicUrl = None,
    as_json: options.Json = False,
) -> None:
    """Draw a sample of a run's replies, share it out, and print each reviewer's link. Repeat it to draw more."""
    from mindgauge.review.grading.start import draw_and_assign, review_of, store_options
    from mindgauge.runs.store.reading import StoredRun

    stored = StoredRun.open(run)
    with review_of(stored, out or stored.folder / IN_A_RUN) as database:
        store_options(database, tasks=tasks, overlap=overlap, seed=seed)
        serving.remember_address(database, port, public_url)
        for warning in draw_and_assign(database, stored, reviewer or [], hide or []):
            tell(f"Warning: {warning}")
    _announce(out or stored.folder, as_json)


@app.command()
def rubrics(
    tasks: Annotated[Path, Argument(metavar="TASKS", help="Conversations, with or without criteria.")],
    expert: Annotated[
        list[str],
        Option(metavar="NAME:LANGUAGES[:youth]", help="Such as expert-a:en,es:youth. Repeatable; give at least three."),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="A new folder for this work.")],
    port: serving.Port = None,
    public_url: serving.PublicUrl = None,
    as_json: options.Json = False,
) -> None:
    """Give each conversation to three experts, who write its criteria and vote on them. Prints their links."""
    from mindgauge.kinds.load import load_conversations
    from mindgauge.review.rubrics.pooling import new_project
    from mindgauge.review.rubrics.seating import check_slices
    from mindgauge.tasks.types import Conversation

    benchmark = load_conversations(tasks)
    conversations = cast(Sequence[Conversation], benchmark.tasks)
    for warning in [*benchmark.warnings, *check_slices(conversations)]:
        tell(f"Warning: {warning}")
    with new_project(out, conversations, expert, benchmark.source.canary) as database:
        serving.remember_address(database, port, public_url)
    _announce(out, as_json)


@app.command()
def serve(
    review: Review,
    host: serving.Host = serving.LOOPBACK,
    port: serving.Port = None,
    public_url: serving.PublicUrl = None,
) -> None:
    """Serve the pages until Ctrl-C. Links stay the same from one start to the next."""
    serving.serve_folder(review, None, host, port, public_url)


@app.command()
def people(
    review: Review,
    add: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A reviewer, or an expert as NAME:LANGUAGES[:youth]. It also undoes --remove."),
    ] = None,
    remove: Annotated[
        list[str] | None, Option(metavar="NAME", help="Close their link, and give their unfinished work to others.")
    ] = None,
    renew: Annotated[
        list[str] | None, Option(metavar="NAME", help="Replace a link that someone else may have seen.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Show each person's progress and link, or change who takes part. Each option is repeatable."""
    if add or remove or renew:
        with Database.open(review) as database, database.transaction():
            team = _team_of(database)
            for name in remove or []:
                remove_person(database, person_named(database, name))
            team.add(database, add or [])
            for name in renew or []:
                renew_link(database, person_named(database, name))
    _show_team(review, as_json)


@app.command("export")
def export_sheets(
    review: Review, to: Annotated[Path, Option(metavar="DIR", help="The folder for the CSV files.")]
) -> None:
    """Write each reviewer's work as a CSV file, for those who prefer a spreadsheet."""
    from mindgauge.review.grading.sheets_out import count_too_long, write_sheets

    with Database.open(review, "grading", read_only=True) as database:
        for path in write_sheets(database, to):
            say(f"Wrote {path}")
        if long := count_too_long(database):
            tell(
                f"Warning: {counted(long, 'conversation is', 'conversations are')} too long for a spreadsheet's cell. "
                "The sheets ask reviewers to use their link for those."
            )


@app.command("import")
def import_sheets(
    review: Review,
    sheets: Annotated[list[Path], Argument(metavar="FILE...", help="Filled-in sheets, as CSV or xlsx.")],
    replace: Annotated[bool, Option("--replace", help="Let a sheet change answers that are stored.")] = False,
    as_json: options.Json = False,
) -> None:
    """Read filled-in sheets back. If any cell is wrong, nothing is stored."""
    from mindgauge.review.grading.sheets_in import read_sheets

    with Database.open(review, "grading") as database:
        imported = read_sheets(database, sheets, replace=replace)
    for warning in imported.warnings:
        tell(f"Warning: {warning}")
    text = (
        f"{counted(imported.new, 'new answer')}, {imported.changed:,} changed, {imported.unchanged:,} as stored, "
        f"{imported.empty:,} left empty; {counted(imported.skips, 'reply', 'replies')} skipped."
    )
    print_either(asdict(imported), text, as_json)


@app.command()
def results(
    review: Review,
    html: options.Html = None,
    run: Annotated[
        Path | None, Option("--run", metavar="RUN", help="A regrade of the reviewed run, or the run after a move.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Measure the judge against the reviewers, and correct the score. --html writes the page for a clinical lead."""
    from mindgauge.audit.correction.report import results_page, results_text
    from mindgauge.audit.correction.results import review_results
    from mindgauge.render.files import write_text
    from mindgauge.reports.inputs import protect_inputs
    from mindgauge.review.grading.labels import require_same_replies, reviewed_run, stored_reviews
    from mindgauge.runs.store.reading import StoredRun

    with Database.open(review, "grading", read_only=True) as database:
        stored = StoredRun.open(run) if run else reviewed_run(database)
        require_same_replies(database, stored)
        reviews = stored_reviews(database)
    protect_inputs([stored], html)
    if not (reviews.labels or reviews.notes):
        raise MindgaugeError(f"Nobody has answered yet. `mindgauge review people {review}` shows each one's progress.")
    found = review_results(stored, reviews)
    if html:
        write_text(html, results_page(stored, reviews, found))
        tell(f"Wrote {html}")
    print_either(found, results_text(found), as_json)


@app.command()
def draft(
    review: Review,
    model: options.Model,
    task: Annotated[
        list[str] | None, Option(metavar="ID", help="Repeatable. Default: each conversation still being worked on.")
    ] = None,
    base_url: options.BaseUrl = None,
    api_key_env: options.ApiKeyEnv = None,
    param: options.Param = None,
) -> None:
    """Have a model draft criteria for the experts to vote on. A draft is marked as such, and is nobody's vote."""
    from mindgauge.models.spec import model_spec
    from mindgauge.review.rubrics.panel import KIND
    from mindgauge.review.rubrics.pooling import add_drafts

    spec = model_spec(model, base_url=base_url, api_key_env=api_key_env, param=param)
    with Database.open(review, KIND) as database:
        drafted = add_drafts(database, spec, task or [], tell)
    if drafted.failures and not drafted.conversations:
        raise MindgaugeError(drafted.failures[0])
    say(
        f"Added {counted(drafted.criteria, 'model-written draft')} to {counted(drafted.conversations, 'conversation')}."
    )
    if drafted.conversations < drafted.wanted:
        tell("\n".join([*drafted.failures, "Repeat the command to try the rest again."]))
        raise typer.Exit(INCOMPLETE)


def _announce(folder: Path, as_json: bool) -> None:
    _show_team(folder, as_json)
    if not as_json:
        say(f"The links work while this runs: mindgauge review serve {shlex.quote(str(folder))}")


def _show_team(folder: Path, as_json: bool) -> None:
    with Database.open(folder, read_only=True) as database:
        team = _team_of(database)
        status = team.status(database)
        if as_json:
            print_json({**status, "links": serving.links_of(database)})
        else:
            say("\n".join(team.status_lines(status)))
            serving.print_links(database)


def _team_of(database: Database) -> Team:
    if team := work_of(database).team:
        return team
    raise MindgaugeError(f"{database.path.parent} holds a {database.kind}. Use `mindgauge {database.kind}`.")
