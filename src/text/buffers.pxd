"""Memory that grows in nogil code. NumPy allocates it, and so asks for huge pages."""

cimport numpy as cnp
from cpython.ref cimport Py_INCREF, Py_XDECREF, PyObject
from libc.string cimport memcpy


cdef enum:
    LARGE = 1 << 20
    MAPPED = 1 << 25  # allocators give this much a mapping of its own


cdef struct Buffer:  # all zeros is an empty one
    char* data
    Py_ssize_t capacity
    PyObject* owner


cdef inline void* reserve(Buffer* buffer, Py_ssize_t size, Py_ssize_t kept) except NULL nogil:
    """At least `size` bytes, of which the first `kept` are as they were."""
    if size >= buffer.capacity:
        _grow(buffer, max(size + 256, 2 * buffer.capacity), kept)
    return buffer.data


cdef inline int _grow(Buffer* buffer, cnp.npy_intp capacity, Py_ssize_t kept) except -1 with gil:
    # A mapping goes back to the system when it is freed, and its untouched part costs nothing.
    capacity = capacity if capacity < LARGE else max(capacity, MAPPED)
    cdef cnp.ndarray array = <cnp.ndarray>cnp.PyArray_SimpleNew(1, &capacity, cnp.NPY_UINT8)
    if kept:
        memcpy(cnp.PyArray_DATA(array), buffer.data, kept)
    adopt(buffer, array)
    return 0


cdef inline void adopt(Buffer* buffer, cnp.ndarray array) noexcept:
    """Point at a contiguous array, and keep it alive."""
    Py_INCREF(array)
    release(buffer)
    buffer[0] = Buffer(<char*>cnp.PyArray_DATA(array), cnp.PyArray_NBYTES(array), <PyObject*>array)


cdef inline void release(Buffer* buffer) noexcept:
    Py_XDECREF(buffer.owner)
    buffer[0] = Buffer(NULL, 0, NULL)


cdef inline object view(Buffer* buffer, Py_ssize_t size, dtype):
    """Its first `size` bytes, as an array that shares them."""
    if not buffer.owner:
        reserve(buffer, 0, 0)
    return (<object>buffer.owner).view("u1")[:size].view(dtype)
