"""Finds a column's place in a ColumnMap, which describes the nodes. No node is trusted."""

from libc.stdint cimport int32_t, uint32_t

from core.arrays cimport int32s


cdef extern from * nogil:
    int popcount "__builtin_popcount"(unsigned int bits)


cdef struct Trie:
    const int32_t* nodes  # pairs: a mask of the children that exist, and the first one's number
    uint32_t n_nodes
    int depth


cdef inline Trie trie_of(object column_map):
    if not 1 <= column_map.depth <= 6 or column_map.nodes.size < 2:
        raise ValueError("a column map needs a node, and from 1 to 6 levels")
    return Trie(int32s(column_map.nodes), column_map.nodes.size // 2, column_map.depth)


cdef inline uint32_t root(Trie trie, uint32_t column) noexcept nogil:
    return column >> 5 * trie.depth


cdef inline uint32_t descend(Trie trie, uint32_t* node, uint32_t column, int level) noexcept nogil:
    """Move from a node below `n_nodes` to the column's child, and return whether it exists.

    The children of level 0 are places. There is no branch, as absent columns come at random.
    """
    cdef const int32_t* pair = trie.nodes + 2 * <size_t>node[0]
    cdef uint32_t up_to_own = <uint32_t>pair[0] << (~(column >> 5 * level) & 31)
    node[0] = <uint32_t>pair[1] + popcount(up_to_own << 1)
    return up_to_own >> 31
