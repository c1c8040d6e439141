"""Texts and dicts to entries: tokens, the columns of their n-grams, and a tally of those.

Fitting, batches and single rows all take this one road.
"""

cimport cython
cimport numpy as cnp
from cpython.pycapsule cimport PyCapsule_GetPointer
from cpython.ref cimport PyObject
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

import numpy as np

from core.arrays cimport int32s
from text.buffers cimport Buffer, release, reserve, view
from text.keys cimport Keys, find_pairs, find_strings
from text.names cimport spell_cross, spell_dict, spell_list
from text.tally cimport Drafted, Tally, Weighting, add_row, tally, weigh, weighting_of
from text.tokens cimport Span, Tokens, hash_of, mix
from text.words cimport LETTER, Alphabet, cut, needs_context, trait_of

cnp.import_array()

cdef extern from "Python.h" nogil:
    PyObject* item_of "PyTuple_GET_ITEM"(PyObject* items, Py_ssize_t index)

cdef enum:
    LEVELS = 16
    LONGEST_ROW = 1 << 30  # in n-grams
    RETAINED_BYTES = 1 << 20
    NAMES_A_TURN = 1 << 14  # a thread spells these with the GIL, while the others look theirs up

LONGEST_NGRAM = LEVELS


cdef struct Scratch:
    Tokens tokens
    Tally tally
    Buffer units  # the number or hash of each token
    Buffer grams  # that of the n-gram that starts there
    Buffer columns
    Buffer fields


@cython.auto_pickle(False)
cdef class Encoder:
    """An n-gram's column comes from its hash, or is `stride * number + offsets[n - 1]`.

    The number is that of `tables[n - 1]`. Unless the tables grow, any threads may share it.
    """

    cdef Keys* tables[LEVELS]
    cdef int32_t offsets[LEVELS]
    cdef int32_t stride
    cdef int shortest, longest, hash_bits
    cdef Weighting weighting
    cdef Scratch spare
    cdef object owners, plain

    def __cinit__(self, lengths, hash_bits, vocabulary, weighting, plain, *_):
        self.shortest, self.longest = lengths
        self.hash_bits, self.plain = hash_bits or 0, plain
        self.weighting = weighting_of(weighting[0], weighting[1], weighting[2])
        if not 1 <= self.shortest <= self.longest <= LEVELS:
            raise ValueError(f"There are no n-grams of the lengths {lengths}.")
        tables = () if hash_bits else tuple(vocabulary.tables)
        self.owners = tables, weighting
        for level in range(0 if hash_bits else self.longest):
            self.tables[level] = <Keys*>PyCapsule_GetPointer(tables[level].pointer(), "Keys")
            self.offsets[level], self.stride = vocabulary.offsets[level], vocabulary.stride

    def __dealloc__(self):
        _release(&self.spare)

    def row(self, x, /):
        """The columns and values of one input."""
        cdef Scratch scratch = self._borrow()
        cdef Tally* row = &scratch.tally
        cdef cnp.npy_intp size
        try:
            self._read(x, &scratch)
            size = self._find_columns(&scratch)
            tally(row, <int32_t*>scratch.columns.data, <double*>scratch.tokens.values.data, size)
            size = row.size
            weigh(&self.weighting, <int32_t*>row.columns.data, <double*>row.values.data, size)
            columns = cnp.PyArray_SimpleNew(1, &size, cnp.NPY_INT32)
            values = cnp.PyArray_SimpleNew(1, &size, cnp.NPY_FLOAT64)
            memcpy(cnp.PyArray_DATA(columns), row.columns.data, 4 * size)
            memcpy(cnp.PyArray_DATA(values), row.values.data, 8 * size)
            return columns, values
        finally:
            self._hand_back(&scratch)

    def spelled(self, x):
        """The tokens of one input, and the column of each n-gram, the shortest ones first."""
        cdef Scratch scratch = self._borrow()
        cdef Tokens* tokens = &scratch.tokens
        try:
            self._read(x, &scratch)
            columns = view(&scratch.columns, 4 * self._find_columns(&scratch), np.int32).tolist()
            spans = view(&tokens.spans, sizeof(Span) * tokens.size, np.int64).reshape(-1, 2)
            return [tokens.bytes.data[start:stop] for start, stop in spans.tolist()], columns
        finally:
            self._hand_back(&scratch)

    cdef int _read(self, x, Scratch* scratch) except -1:
        raise NotImplementedError

    @cython.final
    cdef Scratch _borrow(self) noexcept:
        """The GIL makes this atomic, and a thread that comes second starts with empty buffers."""
        cdef Scratch scratch = self.spare
        memset(&self.spare, 0, sizeof(Scratch))
        scratch.tokens.size = scratch.tokens.n_bytes = 0
        return scratch

    @cython.final
    cdef void _hand_back(self, Scratch* scratch) noexcept:
        if scratch.tokens.spans.capacity + scratch.tokens.bytes.capacity > RETAINED_BYTES:
            _release(scratch)
        _release(&self.spare)
        self.spare = scratch[0]

    @cython.final
    cdef Py_ssize_t _find_columns(self, Scratch* scratch) except -1 nogil:
        """That of each n-gram, or -1. Returns how many there are."""
        cdef Py_ssize_t n = scratch.tokens.size, size = n * (self.longest - self.shortest + 1)
        if size > LONGEST_ROW:
            with gil:
                raise ValueError(f"A row has {size:,} n-grams, and the limit is {LONGEST_ROW:,}.")
        reserve(&scratch.columns, 4 * size, 0)
        reserve(&scratch.units, 8 * n, 0)
        reserve(&scratch.grams, 8 * n, 0)
        return self._hash(scratch) if self.hash_bits else self._look_up(scratch)

    @cython.final
    cdef Py_ssize_t _look_up(self, Scratch* scratch) except -1 nogil:
        cdef Tokens* tokens = &scratch.tokens
        cdef int32_t* units = <int32_t*>scratch.units.data
        cdef int32_t* longer = <int32_t*>scratch.grams.data
        cdef int32_t* grams = units
        cdef int32_t* out = <int32_t*>scratch.columns.data
        cdef int32_t offset, stride = self.stride
        cdef Py_ssize_t i, level, n = tokens.size, size = 0
        cdef const uint8_t* spelling = <const uint8_t*>tokens.bytes.data
        find_strings(self.tables[0], spelling, <Span*>tokens.spans.data, n, units)
        for level in range(min(self.longest, n)):
            if level:
                find_pairs(self.tables[level], grams, units + level, n - level, longer)
                grams = longer
            if level + 1 >= self.shortest:
                offset = self.offsets[level]
                for i in range(n - level):
                    out[size + i] = stride * grams[i] + offset if grams[i] >= 0 else -1
                size += n - level
        return size

    @cython.final
    cdef Py_ssize_t _hash(self, Scratch* scratch) noexcept nogil:
        cdef const uint8_t* spelling = <const uint8_t*>scratch.tokens.bytes.data
        cdef const Span* spans = <const Span*>scratch.tokens.spans.data
        cdef const int32_t* frequencies = self.weighting.frequencies
        cdef uint64_t* units = <uint64_t*>scratch.units.data
        cdef uint64_t* grams = <uint64_t*>scratch.grams.data
        cdef int32_t* out = <int32_t*>scratch.columns.data
        cdef Py_ssize_t i, level, n = scratch.tokens.size, size = 0
        cdef int shift = 64 - self.hash_bits
        for i in range(n):
            units[i] = hash_of(spelling + spans[i].start, spans[i].stop - spans[i].start)
        memcpy(grams, units, 8 * n)
        for level in range(min(self.longest, n)):
            for i in range(n - level if level else 0):
                grams[i] = mix(grams[i], units[i + level])
            if level + 1 >= self.shortest:
                for i in range(n - level):
                    out[size + i] = mix(grams[i], 0) >> shift
                size += n - level
        # As with a vocabulary, what the fit never saw takes no share of a row's length.
        for i in range(size if frequencies else 0):
            out[i] |= -(frequencies[out[i]] == 0)
        return size


@cython.final
@cython.auto_pickle(False)
cdef class TextEncoder(Encoder):
    cdef Alphabet alphabet
    cdef bint words
    cdef object alphabet_owners

    def __cinit__(self, _lengths, _bits, _vocabulary, _weighting, _plain, words, traits, learn):
        cdef uint32_t code, trait
        self.words, self.alphabet_owners = words, (traits, learn)
        self.alphabet.traits, self.alphabet.learn = <uint32_t*>int32s(traits), <PyObject*>learn
        for code in range(128):
            trait = trait_of(&self.alphabet, code)
            self.alphabet.letters[code] = trait & 0x7F if trait >> 24 == LETTER else 0

    def encode(self, tuple texts not None, draft, Py_ssize_t start, Py_ssize_t stop):
        """Add these rows, which must all be str, to the draft."""
        cdef Drafted* out = <Drafted*>PyCapsule_GetPointer(draft.pointer(), "Drafted")
        cdef Scratch scratch = self._borrow()
        cdef Py_ssize_t i, size
        try:
            with nogil:
                for i in range(start, stop):
                    self._cut(item_of(<PyObject*>texts, i), &scratch.tokens)
                    size = self._find_columns(&scratch)
                    tally(&scratch.tally, <int32_t*>scratch.columns.data, NULL, size)
                    add_row(out, &scratch.tally)
        finally:
            self._hand_back(&scratch)

    cdef int _read(self, x, Scratch* scratch) except -1:
        text = x if isinstance(x, str) else self.plain.text(x)
        return self._cut(<PyObject*>text, &scratch.tokens)

    cdef int _cut(self, PyObject* text, Tokens* out) except -1 nogil:
        if needs_context(text):
            return self._cut_lowered(text, out)
        return cut(&self.alphabet, text, self.words, out)

    cdef int _cut_lowered(self, PyObject* text, Tokens* out) except -1 with gil:
        lowered = str.lower(<object>text)
        return self._cut(<PyObject*>lowered, out)


@cython.final
@cython.auto_pickle(False)
cdef class NameEncoder(Encoder):
    """`crosses` holds, for each, its number of fields and then their numbers in `fields`."""

    cdef dict fields
    cdef const int32_t[::1] crosses

    def __cinit__(self, _lengths, _bits, _vocabulary, _weighting, _plain, fields, crosses):
        self.fields, self.crosses = fields, crosses

    def encode(self, tuple rows not None, draft, Py_ssize_t start, Py_ssize_t stop):
        """Add these rows to the draft."""
        cdef Drafted* out = <Drafted*>PyCapsule_GetPointer(draft.pointer(), "Drafted")
        cdef Scratch scratch = self._borrow()
        cdef Tokens* tokens = &scratch.tokens
        cdef int64_t[::1] bounds = np.zeros(min(stop - start, NAMES_A_TURN) + 1, np.int64)
        cdef Py_ssize_t i, n_rows
        try:
            while start < stop:
                tokens.size = tokens.n_bytes = n_rows = 0
                while start < stop and max(tokens.size, n_rows) < NAMES_A_TURN:
                    self._spell(rows[start], &scratch, start)
                    start, n_rows = start + 1, n_rows + 1
                    bounds[n_rows] = tokens.size
                with nogil:
                    self._find_columns(&scratch)
                    for i in range(n_rows):
                        tally(
                            &scratch.tally, <int32_t*>scratch.columns.data + bounds[i],
                            <double*>tokens.values.data + bounds[i], bounds[i + 1] - bounds[i],
                        )
                        add_row(out, &scratch.tally)
        finally:
            self._hand_back(&scratch)

    cdef int _read(self, x, Scratch* scratch) except -1:
        return self._spell(x, scratch, -1)

    cdef int _spell(self, row, Scratch* scratch, Py_ssize_t number) except -1:
        cdef Py_ssize_t k = 0
        try:
            if not isinstance(row, (dict, list)) and type(row) is not tuple:
                row = self.plain.row(row)
            if not isinstance(row, dict):
                if self.fields and row:
                    raise TypeError("crosses need the fields of a dict, not a list of names")
                return spell_list(&scratch.tokens, row, self.plain)
            spell_dict(&scratch.tokens, <dict>row, self.fields, &scratch.fields, self.plain)
            while k < self.crosses.shape[0]:
                spell_cross(
                    &scratch.tokens, <Span*>scratch.fields.data, &self.crosses[k + 1],
                    self.crosses[k],
                )
                k += self.crosses[k] + 1
            return 0
        except (TypeError, ValueError, OverflowError) as error:
            raise self.plain.located(error, number if number >= 0 else None) from None


cdef void _release(Scratch* scratch) noexcept:
    release(&scratch.tokens.bytes)
    release(&scratch.tokens.spans)
    release(&scratch.tokens.values)
    release(&scratch.tally.columns)
    release(&scratch.tally.values)
    release(&scratch.tally.slots)
    release(&scratch.units)
    release(&scratch.grams)
    release(&scratch.columns)
    release(&scratch.fields)
