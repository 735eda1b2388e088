"""An experiment has one comparison for each benchmark and judge."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mindgauge.runs.store.index import Groups


def comparable(groups: Groups) -> Groups:
    """A run that stands alone has nothing to be compared with. If all do, `compare` says so."""
    return {name: runs for name, runs in groups.items() if len(runs) > 1} or groups


def joined(comparisons: Sequence[dict[str, Any]], left_out: Sequence[Path]) -> dict[str, Any]:
    """One JSON document."""
    complete = all(comparison["complete"] for comparison in comparisons) and not left_out
    document = comparisons[0] if len(comparisons) == 1 else {"format": 1, "comparisons": list(comparisons)}
    return document | {"complete": complete} | ({"left_out": list(map(str, left_out))} if left_out else {})


def file_for(path: Path | None, name: str) -> Path | None:
    """`table.tex` becomes `table-NAME.tex`."""
    return path.with_stem(f"{path.stem}-{name}") if path and name else path
