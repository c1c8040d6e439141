"""CSV, TSV and Parquet files as Tables, through DuckDB."""

import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from fastmaxent.core.table import Table
from fastmaxent.core.types import Array
from fastmaxent.io.files import BLOCK_SIZE, InputError, OnRead, Source, name_of, opened, quoted
from fastmaxent.io.table_layout import LONGEST_ROW, SPACES, Layout
from fastmaxent.io.table_numbers import (
    Census,
    Spelling,
    fault_of,
    holds_numbers,
    literal,
    number_of,
    spelling_of,
)

PARQUET_SIGNATURE = b"PAR1"
CHUNK_CELLS = 2**18
MOST_CHUNK_ROWS = 2**14  # a cell may be a whole document
NUMBER_TYPES = ("int", "float", "double", "decimal", "boolean", "integer")
NESTED_TYPES = ("list", "array", "struct", "map", "union", "blob")
DTYPES = {"DOUBLE": "f8", "VARCHAR": "O", "TIMESTAMP": "M8[us]"}


@contextmanager
def open_table(
    source: Source, n_threads: int = 1, on_read: OnRead | None = None
) -> Iterator["TableFile"]:
    """A pipe or a compressed file is first copied to a temporary one, as it is read twice."""
    try:
        import duckdb
    except ModuleNotFoundError as error:
        raise ImportError(
            "Reading CSV, TSV or Parquet needs DuckDB: pip install 'fastmaxent[tables]'"
        ) from error

    name = name_of(source)
    with ExitStack() as stack:
        with opened(source, on_read) as stream:
            head = stream.read(16)
            if (path := _path_in_place(source, head)) is None:
                path = os.path.join(stack.enter_context(tempfile.TemporaryDirectory()), "table")
                with open(path, "wb") as copy:
                    copy.write(head)
                    shutil.copyfileobj(stream, copy, BLOCK_SIZE)
        settings: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": "",
            "threads": n_threads,
        }
        database = stack.enter_context(duckdb.connect(config=settings))
        database.execute(
            f"SET allowed_paths = [{literal(path)}]; SET enable_external_access = false;"
            "SET enable_progress_bar = false"
        )
        kind = _ParquetFile if head.startswith(PARQUET_SIGNATURE) else _SeparatedFile
        try:
            yield kind(database, path, name)
        except RuntimeError as error:
            if str(error) == "Query interrupted":  # DuckDB drops what a signal's handler raised
                raise KeyboardInterrupt from None
            raise


def _path_in_place(source: Source, head: bytes) -> str | None:
    """A path at which DuckDB finds the bytes that start with `head`, and sees no glob or URL."""
    if source == "-" or not isinstance(source, str | os.PathLike):
        return None
    path = os.path.realpath(source)
    if not os.path.isfile(path) or not path.isprintable() or set(path) & set("*?[\\") - {os.sep}:
        return None
    with open(path, "rb") as file:
        return path if file.read(len(head)) == head else None


class TableFile:
    """An open table. `names` are those of its columns that have a header."""

    def __init__(self, database: Any, name: str, scan: str, types: list[tuple[str, str]]) -> None:
        """`scan` is a query with columns c0, c1... and `types` has their names and types."""
        self.name = name
        self.names = [column for column, _ in types if column]
        self._database, self._scan = database, scan
        self._columns = {column: (f"c{at}", kind) for at, (column, kind) in enumerate(types)}

    def read(
        self,
        columns: Sequence[str] | None = None,
        *,
        text: Collection[str] = (),
        numbers: Collection[str] = (),
    ) -> Table:
        """The `columns`, or all. Those in neither `text` nor `numbers` are what their cells are.

        Text is str or None, and numbers are float64. All rows are checked before any is returned.
        """
        columns = self.names if columns is None else list(dict.fromkeys(columns))
        with self._reading():
            arrays = self._query(columns, text, numbers).fetchnumpy().values()
        return Table(dict(zip(columns, map(_unmasked, arrays), strict=True)))

    def chunks(
        self,
        columns: Sequence[str] | None = None,
        *,
        text: Collection[str] = (),
        numbers: Collection[str] = (),
        chunk_rows: int | None = None,
    ) -> Iterator[Table]:
        """What `read` gives, a few rows at a time. A ragged row may stop it midway."""
        columns = self.names if columns is None else list(dict.fromkeys(columns))
        with self._reading():
            query = self._query(columns, text, numbers)
            chunk_rows = chunk_rows or min(MOST_CHUNK_ROWS, CHUNK_CELLS // len(columns) + 1)
            dtype = np.dtype([("", DTYPES[str(field[1])]) for field in query.description])
            while rows := query.fetchmany(chunk_rows):
                block = np.array(rows, dtype)
                yield Table({name: block[f"f{at}"].copy() for at, name in enumerate(columns)})

    def error(self, row: int, cause: str) -> InputError:
        """The error to raise about a row, counted from 0 over all chunks."""
        return InputError(self.name, None, f"row {row + 1}: {cause}")

    def require_headers(self) -> None:
        """Refuses cells that no name reaches, unless they are an index."""

    def count_skipped(self) -> int:
        """The rows of separators alone, which may be padding, or rows of missing values."""
        return 0

    def _query(self, columns: list[str], text: Collection[str], numbers: Collection[str]) -> Any:
        self._check_names([*columns, *text, *numbers])
        values, spelled = {}, []
        for column in columns:
            cell, kind = self._columns[column]
            if kind in NESTED_TYPES:
                raise InputError(self.name, None, f"column {quoted(column)} holds {kind}s")
            values[column] = f"CAST({cell} AS VARCHAR)"
            if column in text:
                if kind in ("float", "double"):
                    values[column] = f"CAST(nullif({cell}, 'nan') AS VARCHAR)"
            elif kind.endswith(NUMBER_TYPES):
                values[column] = f"CAST({cell} AS DOUBLE)"
            elif column in numbers or kind == "untyped":
                spelled.append(column)
            elif kind.startswith(("date", "timestamp")):
                values[column] = f"make_timestamp(epoch_us({cell}))"
        values |= self._numbers({column: values[column] for column in spelled}, numbers)
        fields = (f"{value} AS f{at}" for at, value in enumerate(values.values()))
        return self._select(", ".join(fields))

    def _numbers(self, cells: dict[str, str], stated: Collection[str]) -> dict[str, str]:
        """The values of those columns of text that are numbers."""
        if not cells:
            return {}
        counts = ", ".join(f"histogram({spelling_of(cell)})" for cell in cells.values())
        censuses: dict[str, Census] = {}
        for column, histogram in zip(cells, self._select(counts).fetchall()[0], strict=True):
            census = Counter({Spelling(key): count for key, count in (histogram or {}).items()})
            if column in stated or holds_numbers(census):
                censuses[column] = census
        in_file: Census = sum(censuses.values(), Counter())
        for column, census in censuses.items():
            if fault := fault_of(census, in_file, self._has_semicolons()):
                row, cell = self._first(cells[column], fault.spelling)
                cause = f"{quoted(cell)} in column {quoted(column)} {fault.cause}"
                cure = "" if column in stated else " (or name the column as categorical)"
                raise self.error(row, cause + cure)
        return {column: number_of(cells[column], census) for column, census in censuses.items()}

    def _first(self, cell: str, spelling: Spelling) -> tuple[int, str]:
        numbered = f"SELECT row_number() OVER () - 1 AS row, {cell} AS cell FROM ({self._scan})"
        query = f"FROM ({numbered}) WHERE {spelling_of('cell')} = {spelling} LIMIT 1"
        return self._database.sql(query).fetchall()[0]

    def _select(self, fields: str) -> Any:
        # A cursor of its own, as a second query would end an unfinished one.
        return self._database.cursor().execute(f"SELECT {fields} FROM ({self._scan})")

    def _check_names(self, wanted: list[str]) -> None:
        counts = Counter(self.names)
        if absent := [column for column in dict.fromkeys(wanted) if not counts[column]]:
            cause = f"no column {_listed(absent)}; the columns are {_listed(self.names)}"
            raise InputError(self.name, self._header_line(), cause)
        if repeated := [column for column in dict.fromkeys(wanted) if counts[column] > 1]:
            cause = f"several columns are named {_listed(repeated)}"
            raise InputError(self.name, self._header_line(), cause)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        from duckdb import Error

        try:
            yield
        except Error as error:
            summary = " ".join(str(error).partition("\n")[0].split())
            raise self._fault() or InputError(self.name, None, summary) from error

    def _fault(self) -> InputError | None:
        return None

    def _header_line(self) -> int | None:
        return None

    def _has_semicolons(self) -> bool:
        return False


class _ParquetFile(TableFile):
    def __init__(self, database: Any, path: str, name: str) -> None:
        self.name = name
        file = f"read_parquet({literal(path)}, hive_partitioning = false)"
        with self._reading():
            stored = database.sql(f"FROM {file}")
        # pandas stores a frame's index under such names.
        names = ["" if c.startswith("__index_level_") else c.strip(SPACES) for c in stored.columns]
        cells = ", ".join(f"#{at + 1} AS c{at}" for at in range(len(names)))
        types = [(column, kind.id) for column, kind in zip(names, stored.types, strict=True)]
        super().__init__(database, name, f"SELECT {cells} FROM {file}", types)


class _SeparatedFile(TableFile):
    def __init__(self, database: Any, path: str, name: str) -> None:
        self._layout = Layout.of(path, name)
        if self._layout.separator == "\t" and not _needs_quotes(database, self._layout):
            self._layout = replace(self._layout, quotes=False)
        header = self._layout.header.cells
        cells = [f"c{at}" for at in range(len(header))]
        cleaned = ", ".join(f"{_cleaned(cell, self._layout.quotes)} AS {cell}" for cell in cells)
        filled = " OR ".join(
            f"CASE WHEN {cell} >= '!' AND {cell} < '~' THEN {cell} <> '\"\"' "
            f"ELSE trim({cell}, {literal(SPACES)}) <> '' END"
            for cell in cells
        )
        self._is_row = "true" if self._layout.is_single_column else filled
        scan = f"SELECT {cleaned} FROM {_read_csv(self._layout)} WHERE {self._is_row}"
        types = [(column.strip(SPACES), "untyped") for column in header]
        super().__init__(database, name, scan, types)

    def error(self, row: int, cause: str) -> InputError:
        return InputError(self.name, self._layout.line_of(row), cause)

    def require_headers(self) -> None:
        header = self._layout.header.cells
        # pandas and R write the names of the rows first, under an empty header.
        for at in (at for at in range(1, len(header)) if not header[at].strip(SPACES)):
            with self._reading():
                (cell,) = self._select(f"min(c{at})").fetchall()[0]
            if cell is not None:
                cause = f"column {at + 1} holds cells such as {quoted(cell)}, but has no header"
                raise InputError(self.name, self._header_line(), f"{cause}; name it or delete it")

    def count_skipped(self) -> int:
        rows = f"{_read_csv(self._layout)} WHERE ({self._is_row}) IS NOT true"
        with self._reading():
            return self._database.sql(f"SELECT count(*) FROM {rows}").fetchall()[0][0]

    def _fault(self) -> InputError | None:
        fault = self._layout.fault()
        if fault and self._layout.separator == "\t" and self._layout.quotes:
            # Neither reading works, so the one that gets further is the likelier.
            plain = replace(self._layout, quotes=False).fault() or fault
            return max(fault, plain, key=lambda error: error.line or 0)
        return fault

    def _header_line(self) -> int | None:
        return self._layout.header.line

    def _has_semicolons(self) -> bool:
        return self._layout.separator == ";"


def _read_csv(layout: Layout, null: str = "") -> str:
    quote = literal('"' if layout.quotes else "")
    end = layout.header.end or "\n"
    columns = ", ".join(f"c{at}: 'VARCHAR'" for at in range(len(layout.header.cells)))
    return f"""read_csv({literal(layout.path)}, auto_detect = false, columns = {{{columns}}},
        delim = '{layout.separator}', quote = {quote}, escape = {quote}, comment = '',
        skip = {layout.n_skipped}, header = true, max_line_size = {LONGEST_ROW},
        new_line = {end!r}, nullstr = '{null}', compression = 'none', hive_partitioning = false)"""


def _needs_quotes(database: Any, layout: Layout) -> bool:
    """Whether quotes hide tabs or line ends. In most TSV they are text, and would merge rows."""
    from duckdb import Error

    if layout.multiline_head:
        return True
    # DuckDB forgives surplus cells that are null, but an empty one may be due to a quoted tab.
    plain = _read_csv(replace(layout, quotes=False), null="\a")
    try:
        database.sql(f"SELECT count(*) FROM {plain}").fetchall()
    except Error:
        return True
    return False


def _cleaned(cell: str, unquoted: bool) -> str:
    """Without the spaces around it, and NULL if empty. Trimming is slow, so few cells get it."""
    edges = [f"{cell} < '!'", f"prefix({cell}, '\xa0')"]
    edges += [f"suffix({cell}, '{space}')" for space in SPACES]
    inner = cell
    if not unquoted:
        edges.append(f"prefix({cell}, '\"')")
        inner = f"""CASE WHEN regexp_full_match({cell}, '"([^"]|"")*"')
            THEN replace({cell}[2:-2], '""', '"') ELSE {cell} END"""
    trimmed = f"nullif(trim({inner}, {literal(SPACES)}), '')"
    return f"CASE WHEN {' OR '.join(edges)} THEN {trimmed} ELSE {cell} END"


def _unmasked(column: Array) -> Array:
    values = np.asarray(column)
    if hasattr(column, "mask"):
        values[column.mask] = None  # which NumPy stores as NaN or NaT where it must
    return values


def _listed(names: list[str]) -> str:
    return ", ".join(map(quoted, names[:20])) + (", ..." if len(names) > 20 else "")
