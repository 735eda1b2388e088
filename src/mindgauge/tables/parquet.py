"""Reads and writes Parquet, with the `parquet` extra."""

import json
import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from mindgauge.errors import MindgaugeError, needing_extra
from mindgauge.render.files import output_path
from mindgauge.render.text import repair_surrogates
from mindgauge.tables import limits
from mindgauge.tables.files import File
from mindgauge.tables.rows import Origin, Row, Table


def parquet_table(file: File) -> Table:
    with needing_extra("parquet", f"Reading {file.name}"):
        import pyarrow
        import pyarrow.parquet
    origin, size = Origin(file.name, "parquet"), 0
    rows: list[Row] = []
    try:
        parquet = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(file.data))
        _check_size(parquet.metadata, file.name)
        # pandas stores an unnamed index as a column.
        columns = [name for name in parquet.schema_arrow.names if not name.startswith("__index_level_")]
        if len(set(columns)) < len(columns):
            raise MindgaugeError(f"{file.name} has two columns with the same name. Rename or remove one.")
        # A repeated value is stored once, so the size shows only as the rows are read.
        for batch in parquet.iter_batches(batch_size=16, columns=columns, use_threads=False):
            plain = [_plain(values) for values in batch.to_pylist(maps_as_pydicts="strict")]
            if (size := size + sum(len(str(values)) for values in plain)) > limits.FILE_BYTES:
                raise limits.too_many_bytes(file.name, "unpacks to")
            rows += [Row(values, origin, number, number) for number, values in enumerate(plain, len(rows) + 1)]
    except MemoryError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError, KeyError, OverflowError) as error:
        raise MindgaugeError(f"{file.name} is a Parquet file that is damaged or cut short: {error}") from error
    return Table(origin, tuple(columns), tuple(rows))


def _check_size(metadata: Any, name: str) -> None:
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    cells = sum(group.column(index).num_values for group in groups for index in range(group.num_columns))
    if metadata.num_rows > limits.ROWS or cells > limits.CELLS:
        raise limits.too_large(name, f"has more than {limits.ROWS:,} rows or {limits.CELLS:,} cells")
    if sum(group.total_byte_size for group in groups) > limits.FILE_BYTES:
        raise limits.too_many_bytes(name, "unpacks to")


def _plain(value: Any) -> Any:
    """As JSON would hold it, so that a file reads the same in either format."""
    if isinstance(value, dict):
        return {str(name): _plain(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, float) and math.isnan(value):
        return None
    return value if isinstance(value, str | int | float | None) else str(value)


def write_parquet(rows: Iterable[Mapping[str, Any]], path: Path) -> int:
    """The number of rows written. A value that a row lacks is null."""
    with needing_extra("parquet", f"Writing {path}"):
        import pyarrow
        import pyarrow.parquet
    held = list(rows)
    names = dict.fromkeys(name for row in held for name in row)
    table = pyarrow.table({name: _of_one_type([row.get(name) for row in held]) for name in names})
    with output_path(path) as target, target.open("wb") as file:
        pyarrow.parquet.write_table(table, file)
    return len(held)


def _of_one_type(values: list[Any]) -> list[Any]:
    """Numbers and booleans keep their type. A column of anything else, or of a mix, becomes text."""
    types = {type(value) for value in values if value is not None}
    if types <= {int, float} or types == {bool}:
        return values
    return [v if v is None else repair_surrogates(v if isinstance(v, str) else json.dumps(v)) for v in values]
