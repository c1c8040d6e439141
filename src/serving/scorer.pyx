"""The one scorer, for batches and for single rows. It checks its input as it reads it."""

cimport cython
cimport numpy as cnp
from libc.math cimport NAN, isfinite
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free, malloc

import numpy as np

from core.arrays cimport doubles, floats, int32s, int64s, is_single
from core.simd cimport total
from core.trie cimport trie_of
from serving.lanes cimport LANES, TILE_ROWS
from serving.links cimport BLOCK, cheapest, link, rank
from serving.table cimport Entries, Table, add_row, part
from serving.tiles cimport add_tiles

cnp.import_array()

PANEL_WIDTH = LANES

cdef enum:
    CACHE_BYTES = 1 << 20
    ON_STACK = 256  # numbers of one row's scratch space


@cython.final
@cython.auto_pickle(False)
cdef class Scorer:
    """Nothing changes after construction, so any number of threads may call it.

    `weights` are dense, or hold each place's weights between `bounds`. If there is a `row_of`, it
    turns one raw input into (indices, values). The `helper` converts unusual rows and words errors.
    """

    cdef Table table
    cdef const double* intercept
    cdef const double* costs
    cdef double threshold  # negative when there is none
    cdef bint square_costs
    cdef cnp.npy_intp n_classes
    cdef tuple labels, owners
    cdef object row_of, helper

    def __cinit__(
        self, tuple labels not None, n_features, intercept, weights, bounds, classes, column_map,
        threshold, costs, helper, row_of=None,
    ):
        cdef Table* table = &self.table
        self.labels, self.n_classes, self.helper = labels, len(labels), helper
        self.row_of = row_of
        self.intercept, self.costs = doubles(intercept), doubles(costs)
        self.threshold = -1 if threshold is None else threshold
        self.square_costs = costs is not None and costs.ndim == 2
        nodes = None if column_map is None else column_map.nodes
        self.owners = intercept, weights, bounds, classes, costs, nodes
        table.n_features, table.width, table.n_weights = n_features, intercept.size, weights.size
        table.n_places = len(weights) if bounds is None else bounds.size - 1
        table.bounds, table.classes = int64s(bounds), int32s(classes)
        table.outgrows_cache = weights.nbytes > CACHE_BYTES
        if is_single(weights):
            table.floats = floats(weights)
        else:
            table.doubles = doubles(weights)
        if column_map is not None:
            table.trie = trie_of(column_map)
        if not (
            self.n_classes >= 2
            and table.width == (1 if self.n_classes == 2 else self.n_classes)
            and 0 < table.n_features < 2**31
            and table.n_places >= 0
            and (column_map is not None or table.n_places == table.n_features)
            and table.n_weights == (classes.size if table.bounds else table.n_places * table.width)
            and (costs is None or costs.shape in ((len(labels),), (len(labels), len(labels))))
        ):
            raise ValueError("The shapes of the model's classes, weights and intercept disagree.")

    def predict_one(self, x, /):
        """The class of one row."""
        cdef double stack[ON_STACK]
        cdef double* scores = _room(stack, 2 * self.n_classes)
        cdef double* probabilities = scores + self.n_classes
        try:
            self._score_one(x, scores)
            if self._weighs_errors():
                link(scores, 1, self.table.width, False, probabilities)
            return self.labels[self._decide(scores, probabilities)]
        finally:
            if scores != stack:
                free(scores)

    def predict_proba_one(self, x, /):
        """The probabilities of one row."""
        cdef double stack[ON_STACK]
        cdef double* scores = _room(stack, self.n_classes)
        try:
            self._score_one(x, scores)
            out = cnp.PyArray_SimpleNew(1, &self.n_classes, cnp.NPY_FLOAT64)
            link(scores, 1, self.table.width, False, <double*>cnp.PyArray_DATA(out))
            return out
        finally:
            if scores != stack:
                free(scores)

    def weights_of(self, int64_t column, out):
        """out += the weights of one column, or NaN if they cannot be read."""
        _add_row(&self.table, Entries(1, 0, NULL, &column, NULL, NULL), doubles(out))

    def score(
        self, matrix, Py_ssize_t start, Py_ssize_t stop, *, panels=None, scores=None,
        probabilities=None, bint logarithms=False, decisions=None, ranks=None,
    ):
        """Fill these rows of each output that is given, and return whether all were sound.

        With `ranks`, the probabilities are those of the ranked classes.
        """
        cdef Entries entries = _entries_of(matrix.columns, matrix.values)
        cdef const int64_t* starts = int64s(matrix.starts)
        cdef const int64_t* stops = int64s(matrix.stops)
        cdef const double* packed = doubles(panels)
        cdef double* all_scores = doubles(scores)
        cdef double* all_probabilities = doubles(probabilities)
        cdef int64_t* chosen = int64s(decisions)
        cdef int64_t* ranked = int64s(ranks)
        cdef Py_ssize_t width = self.table.width, n_classes = self.n_classes
        cdef Py_ssize_t n_features = self.table.n_features, top = ranks.shape[1] if ranked else 0
        cdef Py_ssize_t i, k, n_rows, first = start, room = min(BLOCK, stop - start) * n_classes
        scratch = np.zeros(2 * room + (TILE_ROWS * n_features if packed else 0))
        cdef double* spare = doubles(scratch)
        cdef double* s
        cdef double* p
        if matrix.n_columns != n_features:
            return False
        with nogil:
            while first < stop:
                n_rows = min(BLOCK, stop - first)
                s = all_scores + first * width if all_scores else spare
                p = spare + room
                if all_probabilities and not ranked:
                    p = all_probabilities + first * n_classes
                self._start(s, n_rows)
                if packed:
                    add_tiles(
                        packed, n_features, width, part(entries, starts[first], entries.size),
                        n_rows, spare + 2 * room, s,
                    )
                else:
                    self._add_rows(entries, starts + first, stops + first, n_rows, s)
                if not _finite(s, n_rows * width):
                    break
                if all_probabilities or (chosen and self._weighs_errors()):
                    link(s, n_rows, width, logarithms, p)
                for i in range(n_rows if chosen else 0):
                    chosen[first + i] = self._decide(s + i * width, p + i * n_classes)
                for i in range(n_rows if ranked else 0):
                    rank(s + i * width, width, top, ranked + (first + i) * top)
                    for k in range((first + i) * top, (first + i + 1) * top):
                        all_probabilities[k] = p[i * n_classes + ranked[k]]
                first += n_rows
        return first == stop

    cdef void _add_rows(
        self, Entries entries, const int64_t* starts, const int64_t* stops, Py_ssize_t n_rows,
        double* scores,
    ) noexcept nogil:
        cdef Table table = self.table
        cdef Py_ssize_t i
        for i in range(n_rows):
            if 0 <= starts[i] <= stops[i] <= entries.size:
                add_row(&table, part(entries, starts[i], stops[i]), scores + i * table.width)
            else:
                scores[0] = NAN

    cdef int _score_one(self, x, double* scores) except -1:
        cdef Entries row
        if self.row_of is not None:
            x = self.row_of(x)
        if not self._view(x, &row):
            x = self.helper.converted(x)
            if not self._view(x, &row):
                raise TypeError("a converted row must have plain arrays")
        self._start(scores, 1)
        _add_row(&self.table, row, scores)
        if not _finite(scores, self.table.width):
            raise self.helper.fault(x)
        return 0

    cdef bint _view(self, x, Entries* row) noexcept:
        """Point at a row's arrays, if they need no conversion."""
        cdef cnp.npy_intp size = self.table.n_features
        row[0] = Entries(0, 0, NULL, NULL, NULL, NULL)
        if type(x) is tuple and len(<tuple>x) == 2:
            indices, x = <tuple>x
            if not _is_plain(indices) or not cnp.PyArray_ISSIGNED(indices):
                return False
            size = cnp.PyArray_DIM(indices, 0)
            if cnp.PyArray_ITEMSIZE(indices) == 4:
                row.narrow = <const int32_t*>cnp.PyArray_DATA(indices)
            elif cnp.PyArray_ITEMSIZE(indices) == 8:
                row.wide = <const int64_t*>cnp.PyArray_DATA(indices)
            else:
                return False
        if not _is_plain(x) or cnp.PyArray_DIM(x, 0) != size:
            return False
        row.size = size
        if cnp.PyArray_TYPE(x) == cnp.NPY_FLOAT64:
            row.doubles = <const double*>cnp.PyArray_DATA(x)
        elif cnp.PyArray_TYPE(x) == cnp.NPY_FLOAT32:
            row.floats = <const float*>cnp.PyArray_DATA(x)
        return row.doubles or row.floats

    cdef inline void _start(self, double* scores, Py_ssize_t n_rows) noexcept nogil:
        cdef Py_ssize_t i, k, width = self.table.width
        for i in range(n_rows):
            for k in range(width):
                scores[i * width + k] = self.intercept[k]

    cdef inline bint _weighs_errors(self) noexcept nogil:
        return self.threshold >= 0 or self.costs != NULL

    cdef Py_ssize_t _decide(self, const double* scores, const double* probabilities) noexcept nogil:
        cdef int64_t best = 0
        if self.threshold >= 0:
            return probabilities[1] >= self.threshold
        if self.costs:
            return cheapest(probabilities, self.n_classes, self.costs, self.square_costs)
        rank(scores, self.table.width, 1, &best)
        return best


cdef void _add_row(const Table* table, Entries row, double* scores) noexcept nogil:
    """One copy of the inlined loops serves every caller that has a single row."""
    add_row(table, row, scores)


cdef inline bint _finite(const double* scores, Py_ssize_t size) noexcept nogil:
    return isfinite(total(scores, size))


cdef inline bint _is_plain(array) noexcept:
    return (
        cnp.PyArray_CheckExact(array)
        and cnp.PyArray_NDIM(array) == 1
        and cnp.PyArray_ISCARRAY_RO(array)
    )


cdef inline double* _room(double* stack, Py_ssize_t size) except NULL:
    cdef double* room = stack if size <= ON_STACK else <double*>malloc(size * sizeof(double))
    if not room:
        raise MemoryError()
    return room


cdef Entries _entries_of(columns, values):
    cdef Entries entries = Entries(0, 0, NULL, NULL, NULL, NULL)
    entries.size = min([array.size for array in (columns, values) if array is not None])
    if columns is not None and columns.itemsize == 8:
        entries.wide = int64s(columns)
    else:
        entries.narrow = int32s(columns)
    if is_single(values):
        entries.floats = floats(values)
    else:
        entries.doubles = doubles(values)
    return entries
