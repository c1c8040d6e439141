"""Pointers into NumPy arrays, checked for type and layout. None gives NULL."""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint8_t


cdef extern from "numpy/arrayobject.h":
    int PyArray_ImportNumPyAPI() except -1


cdef inline bint _is_array(object array):
    PyArray_ImportNumPyAPI()
    return cnp.PyArray_Check(array)


cdef inline void* _data(object array, int dtype) except? NULL:
    if array is None:
        return NULL
    if not (
        _is_array(array)
        and cnp.PyArray_ISCARRAY_RO(array)
        and cnp.PyArray_EquivTypenums(cnp.PyArray_TYPE(array), dtype)
    ):
        raise TypeError(f"a kernel needs a contiguous {cnp.PyArray_DescrFromType(dtype)} array")
    return cnp.PyArray_DATA(array)


cdef inline bint is_single(object array):
    return _is_array(array) and cnp.PyArray_TYPE(array) == cnp.NPY_FLOAT32


cdef inline double* doubles(object array) except? NULL:
    return <double*>_data(array, cnp.NPY_FLOAT64)


cdef inline float* floats(object array) except? NULL:
    return <float*>_data(array, cnp.NPY_FLOAT32)


cdef inline uint8_t* uint8s(object array) except? NULL:
    return <uint8_t*>_data(array, cnp.NPY_UINT8)


cdef inline int32_t* int32s(object array) except? NULL:
    return <int32_t*>_data(array, cnp.NPY_INT32)


cdef inline int64_t* int64s(object array) except? NULL:
    return <int64_t*>_data(array, cnp.NPY_INT64)
