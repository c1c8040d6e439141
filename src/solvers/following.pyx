"""The passes over the weights that a tether makes between dual ascent's passes over the rows."""

from libc.math cimport fabs
from libc.stdint cimport int64_t, uint8_t

import numpy as np

from core.arrays cimport doubles, int64s, uint8s
from core.simd cimport dot, largest, soft_threshold, total

cdef enum:
    BLOCK = 256


def beyond(sums, double threshold, ignored):
    """The flat places of the sums that are beyond the threshold, and not marked in `ignored`."""
    cdef const double* s = doubles(sums)
    cdef const uint8_t* marks = uint8s(ignored)
    cdef Py_ssize_t k, first = 0, n_found = 0, size = sums.size
    places = np.empty(size + 1, np.int64)  # only the pages that are written cost anything
    cdef int64_t* found = int64s(places)
    cdef uint8_t any_found
    with nogil:
        while first < size:
            any_found = 0
            for k in range(first, min(first + BLOCK, size)):
                any_found |= (fabs(s[k]) > threshold) & (marks[k] == 0)
            for k in range(first, min(first + BLOCK * any_found, size)):
                found[n_found] = k
                n_found += (fabs(s[k]) > threshold) & (marks[k] == 0)
            first += BLOCK
    return places[:n_found]


def follow(tether, sums, double momentum, double old_pull, double new_pull, double margin):
    """Read the weights from the sums, and move each centre past its weight.

    A centre adds pull * centre to its sum. With strain = weight - centre, returns the sums of
    strain ** 2 and of move ** 2; and under L1 the sum of |weight|, the sum of |weight| times how
    far the outward strain falls short of `margin`, and the largest outward strain.
    """
    cdef double* s = doubles(sums)
    cdef double* weights = doubles(tether.weights)
    cdef double* centres = doubles(tether.centres)
    cdef const double* floors = doubles(tether.floors)
    cdef double gain = tether.ascent.gain, threshold = tether.ascent.threshold
    cdef double strains[BLOCK]
    cdef double moves[BLOCK]
    cdef double aims[BLOCK]
    cdef double weight, strain_squares = 0, move_squares = 0, norm = 0, slack = 0, outward = 0
    cdef Py_ssize_t k, size, left = len(sums)
    with nogil:
        while left:
            size = min(BLOCK, left)
            for k in range(size):
                weight = gain * soft_threshold(s[k], threshold)
                strains[k], moves[k] = weight - centres[k], weight - weights[k]
                weights[k], aims[k] = weight, weight + momentum * moves[k]
            strain_squares += dot(&strains[0], &strains[0], size)
            move_squares += dot(&moves[0], &moves[0], size)
            if threshold:
                for k in range(size):
                    aims[k] = aims[k] if aims[k] * weights[k] > 0 else 0
                    strains[k] *= (weights[k] > 0) - (weights[k] < 0)
                    moves[k] = fabs(weights[k])
                norm += total(&moves[0], size)
                outward = max(outward, largest(&strains[0], size))
                for k in range(size):
                    strains[k] = max(margin - strains[k], 0)
                slack += dot(&moves[0], &strains[0], size)
            if floors:
                for k in range(size):
                    aims[k] = floors[k] if fabs(aims[k]) < fabs(floors[k]) else aims[k]
                floors += size
            for k in range(size):
                s[k] += new_pull * aims[k] - old_pull * centres[k]
                centres[k] = aims[k]
            s, weights, centres, left = s + size, weights + size, centres + size, left - size
    return strain_squares, move_squares, norm, slack, outward
