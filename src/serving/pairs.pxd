"""From a score for each pair of classes, (0, 1), (0, 2) ... (1, 2) ..., to a number a class.

A positive score speaks for the second of its pair.
"""

from libc.float cimport DBL_EPSILON
from libc.math cimport fabs, sqrt

from core.simd cimport add_scaled, dot, total
from core.softmax cimport sigmoid


cdef inline void vote(const double* scores, Py_ssize_t n, double* out) noexcept nogil:
    """Each class's wins, plus its summed scores squeezed into (-1/3, 1/3) to break ties."""
    cdef const double* score = scores
    cdef Py_ssize_t i, j
    for i in range(n):
        out[i] = 0
    for i in range(n):
        for j in range(i + 1, n):
            out[i] -= score[j - i - 1]
            out[j] += score[j - i - 1]
        score += n - i - 1
        out[i] /= 3 * (fabs(out[i]) + 1)
    for i in range(n):
        for j in range(i + 1, n):
            out[j] += scores[j - i - 1] > 0
        out[i] += n - i - 1 - _n_positive(scores, n - i - 1)
        scores += n - i - 1


cdef inline Py_ssize_t _n_positive(const double* scores, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t k, count = 0
    for k in range(size):
        count += scores[k] > 0
    return count


cdef inline void couple(const double* scores, Py_ssize_t n, double* q, double* p) noexcept nogil:
    """The p that sums to 1 and minimises the sum of (r[j, i] p[i] - r[i, j] p[j])^2 over pairs.

    r[i, j] is the probability that i beats j (Wu, Lin and Weng 2004, method 2). The sum is p'Qp,
    so p is a multiple of Q^-1 1. Pairs that agree make Q singular, which a ridge the size of
    rounding mends. No entry off its diagonal is positive, so every p is. `q` has room for n * n.
    """
    cdef double wins, loses, mass, ridge = 4 * DBL_EPSILON * n * n
    cdef Py_ssize_t i, j
    for i in range(n):
        q[i * n + i] = ridge
    for i in range(n):
        for j in range(i + 1, n):
            wins, loses = sigmoid(-scores[0]), sigmoid(scores[0])
            q[i * n + i] += loses * loses
            q[j * n + j] += wins * wins
            q[j * n + i] = -wins * loses
            scores += 1
    for i in range(n):  # Cholesky's factor in place, and the forward substitution
        for j in range(i):
            q[i * n + j] = (q[i * n + j] - dot(q + i * n, q + j * n, j)) / q[j * n + j]
        q[i * n + i] = sqrt(max(q[i * n + i] - dot(q + i * n, q + i * n, i), ridge))
        p[i] = (1 - dot(q + i * n, p, i)) / q[i * n + i]
    for i in range(n - 1, -1, -1):
        p[i] /= q[i * n + i]
        add_scaled(p, -p[i], q + i * n, i)
    mass = total(p, n)
    for i in range(n):
        p[i] /= mass
