from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mindgauge.cli import options
from mindgauge.cli.output import print_json, say, tell

Map = Annotated[
    list[str] | None,
    Option("--map", metavar="FIELD=COLUMN", help="The column that holds item, rater, label or cluster. Repeatable."),
]
Order = Annotated[
    list[str] | None,
    Option("--order", metavar="LABEL", help="Ranks labels that are words: give it once for each, lowest first."),
]


def command(
    file: Annotated[
        Path, Argument(metavar="FILE", help="Columns item, rater and label, or one column for each rater.")
    ],
    judge: Annotated[
        str | None, Option("--judge", metavar="RATER", help="Measure this rater against the rest.")
    ] = None,
    maps: Map = None,
    order: Order = None,
    as_json: options.Json = False,
) -> None:
    """Measure how far raters agree."""
    from mindgauge.audit.agreement.ratings import read_ratings
    from mindgauge.audit.agreement.results import agreement, agreement_text

    ratings = read_ratings(file, maps or ())
    for warning in ratings.warnings:
        tell(f"Warning: {warning}")
    result = agreement(ratings, judge=judge, order=order or ())
    if as_json:
        print_json(result)
        for note in result["notes"]:
            tell(note)
    else:
        say(agreement_text(result))
