"""Parquet files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pyarrow import parquet, types

from .. import limits
from ..labels import Label
from ..tables.table import Block, Column, Kind, Table, kind_of


def open_parquet(path: Path) -> Table:
    """Return the table in a parquet file, having read only its schema and a few strings."""
    with parquet.ParquetFile(path) as file:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        size = sum(group.total_byte_size for group in groups)
        limits.check_size(path, size, limits.MAX_FILE_BYTES, "bytes once unpacked")
        fields = [field for field in file.schema_arrow if not types.is_nested(field.type)]
        columns = [Column(Label.parse(field.name), _kind(file, field)) for field in fields]
        rows = file.metadata.num_rows

    def blocks(wanted: list[int]) -> Iterator[Block]:
        table.check_rows(rows, len(wanted))
        names, first = [fields[column].name for column in wanted], 0
        with parquet.ParquetFile(path) as file:
            for batch in file.iter_batches(columns=names):
                cells = [batch[name].to_numpy(zero_copy_only=False) for name in names]
                yield Block(range(first, first + len(batch)), cells)
                first += len(batch)

    table = Table(str(path), columns, blocks, expected_rows=rows)
    return table


def _kind(file: Any, field: Any) -> Kind:
    if field.name.startswith("__index_level") and not types.is_temporal(field.type):
        return "other"  # The row labels of a DataFrame are no signal.
    if types.is_primitive(field.type):
        return "stamp" if types.is_temporal(field.type) else "number"
    batch = next(file.iter_batches(batch_size=100, columns=[field.name]), None)
    return kind_of(map(str, batch[0].to_pylist() if batch else ()))
