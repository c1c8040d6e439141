"""Renumbers columns through a ColumnMap."""

from libc.stdint cimport int32_t, uint32_t

from core.arrays cimport int32s
from core.trie cimport Trie, descend, root, trie_of


def renumber(column_map, columns, out):
    """out = the place of each column among the map's, or their number where it is absent."""
    cdef Trie trie = trie_of(column_map)
    cdef const int32_t* named = int32s(columns)
    cdef int32_t* places = int32s(out)
    cdef uint32_t node, found, absent = column_map.n_kept
    cdef Py_ssize_t p, size = len(columns)
    cdef int level
    with nogil:
        for p in range(size):
            node, found = root(trie, named[p]), 1
            for level in range(trie.depth - 1, -1, -1):
                node = min(node, trie.n_nodes - 1)
                found &= descend(trie, &node, named[p], level)
            places[p] = min(node | (found - 1), absent)
