"""Parses whole lines of the form `label qid:query index:value index:value # comment`."""

cimport cython
from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcmp

from core.arrays cimport doubles, int32s, int64s
from text.decimals cimport (
    MOST_DIGITS,
    READ_AHEAD,
    Decimal,
    is_digit,
    read_decimal,
    read_digits,
    to_double,
    to_integer,
)
from text.powers cimport compute_powers, rarely

compute_powers()
PADDING = READ_AHEAD


@cython.final
cdef class Parser:
    """Fills the arrays of `out`, which have room for every line, comma and colon of the text.

    A fault ends the work. It has a name, and `position` is then the start of its token.
    """

    cdef bint multilabel, needs_label, needs_qid, drops_columns
    cdef uint64_t first_index, n_columns, most_columns
    cdef double too_large
    cdef int64_t* indptr
    cdef int32_t* indices
    cdef double* values
    cdef int64_t* label_bounds
    cdef double* labels
    cdef int64_t* whole_labels
    cdef int64_t* qids
    cdef int64_t* lines
    cdef object out
    cdef const char* token
    cdef readonly const char* fault
    cdef readonly Py_ssize_t position, n_lines, n_rows, n_labels, n_entries
    cdef readonly bint unordered, has_fraction, has_huge_label

    def __init__(self, settings, out):
        self.multilabel, self.needs_label = settings.multilabel, settings.needs_label
        self.needs_qid, self.drops_columns = settings.qid, settings.drops_columns
        self.first_index, self.n_columns = not settings.zero_based, settings.column_limit
        self.most_columns, self.too_large = settings.most_columns, settings.too_large
        self.indptr, self.indices = int64s(out.indptr), int32s(out.indices)
        self.values, self.label_bounds = doubles(out.values), int64s(out.label_bounds)
        self.labels, self.whole_labels = doubles(out.labels), int64s(out.whole_labels)
        self.qids, self.lines = int64s(out.qids), int64s(out.lines)
        self.out, self.fault = out, ""
        self.indptr[0] = self.label_bounds[0] = 0

    def parse(self, bytearray text, Py_ssize_t start, Py_ssize_t stop):
        """Parse the lines from `start` to `stop`. Any `PADDING` bytes must follow them."""
        cdef const char* origin = text
        cdef const char* p = origin + start
        if not (0 <= start < stop <= len(text) - READ_AHEAD and origin[stop - 1] == c"\n"):
            raise ValueError("the parser needs whole lines and padding")
        with nogil:
            while p and p < origin + stop:
                p = self.line(p)
        if not p:
            self.position = self.token - origin

    cdef inline const char* refuse(self, const char* fault, const char* token) noexcept nogil:
        self.fault, self.token = fault, token
        return NULL

    cdef inline const char* line(self, const char* p) noexcept nogil:
        p = after_blanks(p)
        if not ends_row(p[0]):
            p = self.row(p)
            if not p:
                return NULL
        while p[0] != c"\n" and p[0] != c"\r":
            p += 1
        cdef const char* end = p
        while p[0] == c"\r" or is_blank(p[0]):
            p += 1
        if p[0] != c"\n":
            return self.refuse("return", end)
        self.n_lines += 1
        return p + 1

    cdef inline const char* row(self, const char* p) noexcept nogil:
        p = self.row_labels(p)
        if p:
            p = self.qid(after_blanks(p))
        if p:
            p = self.entries(p)
        if p:
            self.lines[self.n_rows] = self.n_lines
            self.n_rows += 1
            self.indptr[self.n_rows] = self.n_entries
            self.label_bounds[self.n_rows] = self.n_labels
        return p

    cdef inline const char* row_labels(self, const char* token) noexcept nogil:
        cdef const char* p = token
        cdef const char* end
        cdef Decimal number
        while True:
            end = read_decimal(p, &number)
            if p == token and (end[0] == c":" if end else is_qid(p)):
                return self.refuse("unlabelled", token) if self.needs_label else token
            if not end or not (ends_token(end[0]) or end[0] == c","):
                return self.refuse("label", token)
            if not self.add_label(&number, p):
                return self.refuse("huge label", token)
            if end[0] != c",":
                return end
            if not self.multilabel:
                return self.refuse("labels", token)
            p = end + 1

    cdef inline bint add_label(self, const Decimal* number, const char* text) noexcept nogil:
        cdef double label = to_double(number, text) + 0.0  # -0 is the class 0
        cdef int64_t* whole = self.whole_labels + self.n_labels
        self.labels[self.n_labels] = label
        self.n_labels += 1
        if fabs(label) < 1LL << 53:
            whole[0] = <int64_t>label
            self.has_fraction |= whole[0] != label
            return True
        self.has_huge_label = True
        return to_integer(number, whole)

    cdef inline const char* qid(self, const char* token) noexcept nogil:
        cdef Decimal number
        if not is_qid(token):
            return self.refuse("no qid", token) if self.needs_qid else token
        cdef const char* end = read_decimal(token + 4, &number)
        if end and ends_token(end[0]) and to_integer(&number, self.qids + self.n_rows):
            return end
        return self.refuse("qid", token)

    cdef const char* entries(self, const char* p) noexcept nogil:
        cdef Py_ssize_t size = self.n_entries
        cdef uint64_t column, next_column = 0
        cdef bint unordered = False
        cdef const char* token
        cdef const char* colon
        cdef Decimal number
        cdef double value
        while True:
            if not is_digit(p[0]):
                p = after_blanks(p)
                if ends_row(p[0]):
                    break
            token, column = p, 0
            colon = read_digits(token, &column)
            if rarely(colon[0] != c":" or not 0 < colon - token <= MOST_DIGITS):
                return self.refuse("entry", token)
            if memcmp(colon, b":1 ", 3) == 0:  # all there is in a file of indicators
                p, value = colon + 3, 1
            else:
                p = read_decimal(colon + 1, &number)
                if rarely(p == NULL):
                    return self.refuse("value", token)
                if p[0] == c" ":
                    p += 1
                elif not ends_token(p[0]):
                    return self.refuse("value", token)
                value = to_double(&number, colon + 1)
                if rarely(not fabs(value) < self.too_large):
                    return self.refuse("huge value", token)
            column -= self.first_index
            if rarely(column >= self.n_columns):
                if self.drops_columns and column < self.most_columns:
                    continue
                return self.refuse("index", token)
            unordered |= column < next_column
            next_column = column + 1
            self.indices[size], self.values[size] = column, value
            size += 1
        self.n_entries = size
        self.unordered |= unordered
        return p


cdef inline bint is_blank(char character) noexcept nogil:
    return character in b" \t\v\f"


cdef inline bint ends_row(char character) noexcept nogil:
    return character in b"\n\r#"


cdef inline bint ends_token(char character) noexcept nogil:
    return is_blank(character) or ends_row(character)


cdef inline bint is_qid(const char* text) noexcept nogil:
    return memcmp(text, b"qid:", 4) == 0


cdef inline const char* after_blanks(const char* text) noexcept nogil:
    while is_blank(text[0]):
        text += 1
    return text
