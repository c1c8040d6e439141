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
from serving.links cimport (
    AGAINST_REST, BINARY, BLOCK, LABELS, NUMBER, PAIRS, SOFTMAX, Link, cheapest, rank, spare_room,
    to_probabilities,
)
from serving.pairs cimport vote
from serving.table cimport Entries, Table, add_row, part
from serving.tiles cimport add_tiles

cnp.import_array()

PANEL_WIDTH = LANES
KINDS = {
    "logistic": BINARY, "softmax": SOFTMAX, "ovr": AGAINST_REST, "margin": SOFTMAX, "ovo": PAIRS,
    "ovo-margin": PAIRS, "multilabel": LABELS, "identity": NUMBER, "candidates": NUMBER,
}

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
    cdef Link link
    cdef const double* intercept
    cdef const double* costs
    cdef const double* thresholds  # one for each score, or NULL
    cdef bint square_costs
    cdef cnp.npy_intp n_classes
    cdef tuple labels, owners
    cdef object row_of, helper

    def __cinit__(
        self, tuple labels not None, n_features, intercept, weights, bounds, classes, column_map,
        link, thresholds, costs, helper, row_of=None,
    ):
        cdef Table* table = &self.table
        self.labels, self.n_classes, self.helper = labels, len(labels), helper
        self.row_of = row_of
        self.intercept, self.costs = doubles(intercept), doubles(costs)
        self.thresholds = doubles(thresholds)
        self.link = Link(KINDS[link], len(labels), intercept.size)
        if self.link.kind == SOFTMAX and len(labels) == 2:
            self.link.kind = BINARY
        self.square_costs = costs is not None and costs.ndim == 2
        nodes = None if column_map is None else column_map.nodes
        self.owners = intercept, weights, bounds, classes, thresholds, costs, nodes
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
            _is_sound(self.link)
            and (thresholds is None or thresholds.size == table.width)
            and 0 < table.n_features < 2**31
            and table.n_places >= 0
            and (column_map is not None or table.n_places == table.n_features)
            and table.n_weights == (classes.size if table.bounds else table.n_places * table.width)
            and (costs is None or costs.shape in ((len(labels),), (len(labels), len(labels))))
        ):
            raise ValueError("The shapes of the model's classes, weights and intercept disagree.")

    def predict_one(self, x, /):
        """The class of one row; or its labels, or its number."""
        cdef double stack[ON_STACK]
        cdef double* scores = _room(stack, self._room_for(1))
        cdef double* p = scores + self.link.width
        try:
            self._score_one(x, scores)
            if self.link.kind == NUMBER:
                return scores[0]
            if self._weighs_errors():
                to_probabilities(self.link, scores, 1, False, p + self.n_classes, p)
            if self.link.kind == LABELS:
                return [self.labels[k] for k in range(self.n_classes) if self._has(k, scores, p)]
            return self.labels[self._decide(scores, p)]
        finally:
            if scores != stack:
                free(scores)

    def predict_proba_one(self, x, /):
        """The probabilities of one row."""
        cdef double stack[ON_STACK]
        cdef double* scores = _room(stack, self.link.width + spare_room(self.link, 1))
        try:
            self._score_one(x, scores)
            out = cnp.PyArray_SimpleNew(1, &self.n_classes, cnp.NPY_FLOAT64)
            to_probabilities(
                self.link, scores, 1, False, scores + self.link.width,
                <double*>cnp.PyArray_DATA(out),
            )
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

        With `ranks`, the probabilities are those of the ranked classes. The `scores` of pairs
        are their votes, and the `decisions` of labels a 0 or 1 for each.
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
        cdef Py_ssize_t i, k, n_rows, first = start, block = min(BLOCK, stop - start)
        cdef Py_ssize_t room = self._room_for(block)
        cdef bint has_pairs = self.link.kind == PAIRS
        scratch = np.zeros(room + (TILE_ROWS * n_features if packed else 0))
        cdef double* spare = doubles(scratch)
        cdef const double* ranking
        cdef double* s
        cdef double* p
        if matrix.n_columns != n_features:
            return False
        with nogil:
            while first < stop:
                n_rows = min(BLOCK, stop - first)
                s = all_scores + first * width if all_scores and not has_pairs else spare
                p = spare + block * width
                if all_probabilities and not ranked:
                    p = all_probabilities + first * n_classes
                self._start(s, n_rows)
                if packed:
                    add_tiles(
                        packed, n_features, width, part(entries, starts[first], entries.size),
                        n_rows, spare + room, s,
                    )
                else:
                    self._add_rows(entries, starts + first, stops + first, n_rows, s)
                if not _finite(s, n_rows * width):
                    break
                if all_probabilities or (chosen and self._weighs_errors()):
                    to_probabilities(
                        self.link, s, n_rows, logarithms, spare + block * (width + n_classes), p
                    )
                for i in range(n_rows if all_scores and has_pairs else 0):
                    vote(s + i * width, n_classes, all_scores + (first + i) * n_classes)
                if chosen:
                    self._decide_rows(s, p, first, n_rows, chosen)
                for i in range(n_rows if ranked else 0):
                    ranking = p + i * n_classes if has_pairs else s + i * width
                    rank(self.link, ranking, top, ranked + (first + i) * top)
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

    cdef inline Py_ssize_t _room_for(self, Py_ssize_t n_rows) noexcept:
        """Scores, then probabilities, then the link's scratch space."""
        return n_rows * (self.link.width + self.n_classes) + spare_room(self.link, n_rows)

    cdef inline bint _weighs_errors(self) noexcept nogil:
        return self.thresholds != NULL or self.costs != NULL

    cdef void _decide_rows(
        self, const double* scores, double* p, Py_ssize_t first, Py_ssize_t n_rows, int64_t* out
    ) noexcept nogil:
        cdef Py_ssize_t i, k, n = self.n_classes, width = self.link.width
        for i in range(n_rows):
            if self.link.kind == LABELS:
                for k in range(n):
                    out[(first + i) * n + k] = self._has(k, scores + i * n, p + i * n)
            else:
                out[first + i] = self._decide(scores + i * width, p + i * n)

    cdef inline bint _has(self, Py_ssize_t k, const double* scores, const double* p) noexcept nogil:
        return p[k] >= self.thresholds[k] if self.thresholds else scores[k] > 0

    cdef Py_ssize_t _decide(self, const double* scores, double* p) noexcept nogil:
        """`p` holds the probabilities if errors are weighed, and is scratch space otherwise."""
        cdef int64_t best = 0
        if self.thresholds:
            return p[self.n_classes - 1] >= self.thresholds[0]
        if self.costs:
            return cheapest(p, self.n_classes, self.costs, self.square_costs)
        if self.link.kind == PAIRS:
            vote(scores, self.n_classes, p)
            scores = p
        rank(self.link, scores, 1, &best)
        return best


cdef bint _is_sound(Link link) noexcept:
    cdef Py_ssize_t n = link.n_classes
    if link.kind == BINARY or link.kind == NUMBER:
        return link.width == 1 and n == (2 if link.kind == BINARY else 0)
    return link.width == (n * (n - 1) // 2 if link.kind == PAIRS else n) > 0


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
