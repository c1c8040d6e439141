"""Numbers distinct keys in the order that they come: strings, or pairs of earlier numbers.

The table is open-addressed. A slot is zero, or a key's number plus one beneath spare bits of its
hash, which rule out most other keys without reading them. The arrays may lie in a damaged file, so
nothing that is read from them is trusted.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from core.simd cimport prefetch
from text.buffers cimport Buffer, release, reserve
from text.tokens cimport PADDING, Span, are_equal, hash_of, mix


cdef enum:
    BATCH = 64  # keys whose cache misses overlap
    CACHED_SLOTS = 1 << 17


cdef struct Keys:
    Buffer slots
    Buffer keys  # int64: each pair, or the bounds of the strings within `bytes`
    Buffer bytes
    int64_t n_bytes
    uint32_t size
    uint32_t limit  # the most keys that it may take on; zero if it is fixed
    uint32_t mask  # the number of slots, less one
    int shift
    bint holds_strings


cdef inline int find_strings(
    Keys* table, const uint8_t* bytes, const Span* spans, Py_ssize_t size, int32_t* out
) except -1 nogil:
    """The number of each string, which is -1 if it is new to a fixed table."""
    cdef uint64_t hashes[BATCH]
    cdef Py_ssize_t i, n
    while size > 0:
        n = min(size, BATCH)
        for i in range(n):
            hashes[i] = hash_of(bytes + spans[i].start, spans[i].stop - spans[i].start)
            prefetch(_home(table, hashes[i]))
        _prefetch_keys(table, hashes, n)
        for i in range(n):
            out[i] = _find(
                table, hashes[i], True, spans[i].stop - spans[i].start, bytes + spans[i].start
            )
        spans, out, size = spans + n, out + n, size - n
    return 0


cdef inline int find_pairs(
    Keys* table, const int32_t* firsts, const int32_t* lasts, Py_ssize_t size, int32_t* out
) except -1 nogil:
    """The same for pairs. `out` may be `firsts`."""
    cdef uint64_t hashes[BATCH]
    cdef Py_ssize_t i, n
    while size > 0:
        n = min(size, BATCH)
        for i in range(n):
            hashes[i] = mix(firsts[i], lasts[i])
            prefetch(_home(table, hashes[i]))
        _prefetch_keys(table, hashes, n)
        for i in range(n):
            if firsts[i] | lasts[i] < 0:
                out[i] = -1
            else:
                out[i] = _find(table, hashes[i], False, <int64_t>firsts[i] << 32 | lasts[i], NULL)
        firsts, lasts, out, size = firsts + n, lasts + n, out + n, size - n
    return 0


cdef inline uint32_t* _home(const Keys* table, uint64_t hash) noexcept nogil:
    return <uint32_t*>table.slots.data + (hash >> table.shift)


cdef inline uint32_t _number(const Keys* table, uint64_t hash, uint32_t slot) noexcept nogil:
    """Out of range if the slot is of another hash."""
    return (slot ^ (<uint32_t>hash & ~table.mask)) - 1U


cdef inline void _prefetch_keys(
    const Keys* table, const uint64_t* hashes, Py_ssize_t n
) noexcept nogil:
    cdef const int64_t* keys = <const int64_t*>table.keys.data
    cdef uint32_t numbers[BATCH]
    cdef uint32_t number
    cdef Py_ssize_t i
    if table.mask < CACHED_SLOTS:
        return
    for i in range(n):
        number = _number(table, hashes[i], _home(table, hashes[i])[0])
        numbers[i] = number * (number < table.size)
        prefetch(keys + numbers[i])
    for i in range(n if table.holds_strings else 0):
        prefetch(<const void*>(<size_t>table.bytes.data + <size_t>keys[numbers[i]]))


cdef inline int32_t _find(
    Keys* table, uint64_t hash, bint is_string, int64_t key, const uint8_t* string
) except -2 nogil:
    """`key` is the pair, or the length of the string."""
    cdef uint32_t* slots = <uint32_t*>table.slots.data
    cdef const int64_t* keys = <const int64_t*>table.keys.data
    cdef uint32_t number, home = hash >> table.shift, place = home
    while slots[place]:
        number = _number(table, hash, slots[place])
        if number < table.size and (
            _spells(table, keys + number, string, key) if is_string else keys[number] == key
        ):
            return number
        place = (place + 1) & table.mask
        if place == home:
            return -1
    if not table.limit:
        return -1
    _append(table, is_string, key, string)
    slots[place] = <uint32_t>hash & ~table.mask | table.size
    if table.size > table.mask - table.mask // 4 - 1:
        resize(table, 65 - table.shift)
    return table.size - 1


cdef inline bint _spells(
    const Keys* table, const int64_t* bounds, const uint8_t* string, int64_t size
) noexcept nogil:
    return (
        0 <= bounds[0] <= table.n_bytes - size
        and bounds[1] == bounds[0] + size
        and are_equal(<const uint8_t*>table.bytes.data + bounds[0], string, size)
    )


cdef inline int _append(
    Keys* table, bint is_string, int64_t key, const uint8_t* string
) except -1 nogil:
    if table.size == table.limit:
        with gil:
            raise ValueError(f"The vocabulary has outgrown {table.limit:,} entries. Set hash_bits.")
    if is_string:
        reserve(&table.bytes, table.n_bytes + key + PADDING, table.n_bytes)
        memcpy(table.bytes.data + table.n_bytes, string, key)
        table.n_bytes += key
    (<int64_t*>table.keys.data)[table.size + is_string] = table.n_bytes if is_string else key
    table.size += 1
    return 0


cdef inline int resize(Keys* table, int bits) except -1 nogil:
    """Make 2 ** bits slots, and room for the keys that may fill three quarters of them."""
    cdef Py_ssize_t i, n, first = 0, n_slots = <Py_ssize_t>1 << bits
    cdef uint64_t hashes[BATCH]
    cdef uint32_t place
    cdef int64_t* keys = <int64_t*>reserve(
        &table.keys, 6 * n_slots + 16, 8 * (<Py_ssize_t>table.size + 1) if table.size else 0
    )
    cdef uint32_t* slots = <uint32_t*>reserve(&table.slots, 4 * n_slots, 0)
    memset(slots, 0, 4 * n_slots)
    table.mask, table.shift = n_slots - 1, 64 - bits
    if not table.size:
        keys[0] = 0
    while first < table.size:
        n = min(table.size - first, BATCH)
        for i in range(n):
            hashes[i] = _stored_hash(table, keys + first + i)
            prefetch(_home(table, hashes[i]))
        for i in range(n):
            place = hashes[i] >> table.shift
            while slots[place]:
                place = (place + 1) & table.mask
            slots[place] = <uint32_t>hashes[i] & ~table.mask | <uint32_t>(first + i + 1)
        first += n
    return 0


cdef inline uint64_t _stored_hash(const Keys* table, const int64_t* key) noexcept nogil:
    if table.holds_strings:
        return hash_of(<const uint8_t*>table.bytes.data + key[0], key[1] - key[0])
    return mix(key[0] >> 32, <uint32_t>key[0])


cdef inline void release_keys(Keys* table) noexcept:
    release(&table.slots)
    release(&table.keys)
    release(&table.bytes)
