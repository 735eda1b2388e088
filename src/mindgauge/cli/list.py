"""`mindgauge list`"""

from mindgauge.cli.options import Json
from mindgauge.cli.output import print_json, say


def command(json: Json = False) -> None:
    """Show the benchmarks: size, licence, source, and whether they are cached."""
    from mindgauge.kinds.catalog import catalog

    entries = [entry.listing() for entry in catalog().values()]
    if json:
        print_json({"benchmarks": entries})
        return
    for entry in entries:
        say(f"{entry['name']}: {entry['size']}, {entry['state']}")
        say(f"  {entry['about'].rstrip('.')}.")
        say(f"  Licence: {entry['licence'].rstrip('.')}. Credit: {entry['credit'].rstrip('.')}.")
        for source in entry["sources"]:
            say(f"  Source: {source}")
        say("")
    say("Run one with: mindgauge run NAME --model MODEL --judge JUDGE")
