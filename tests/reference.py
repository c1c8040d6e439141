"""A plain NumPy oracle. It shares no code with fastmaxent, and works on dense arrays."""

import numpy as np


def dense(X):
    return np.asarray(X.toarray() if hasattr(X, "toarray") else X, dtype=np.float64)


def log_probabilities(scores):
    if scores.shape[1] == 1:
        scores = np.hstack([np.zeros_like(scores), scores])
    return scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)


def loss(scores, labels, costs):
    return -costs @ log_probabilities(scores)[np.arange(len(labels)), labels]


def residuals(scores, labels):
    probabilities = np.exp(log_probabilities(scores))
    probabilities[np.arange(len(labels)), labels] -= 1
    return probabilities[:, -scores.shape[1] :]


class Objective:
    """Parameters are of shape (columns + 1, width), with the intercept last."""

    def __init__(self, X, y, sample_weight=None, C=1.0, l1_ratio=0.0, fit_intercept=True):
        X = dense(X)
        self.A = np.c_[X, np.full(len(X), float(fit_intercept))]
        classes, self.labels = np.unique(y, return_inverse=True)
        self.width = 1 if len(classes) == 2 else len(classes)
        self.costs = np.ones(len(X)) if sample_weight is None else np.asarray(sample_weight, float)
        self.costs = self.costs * (C if np.isfinite(C) else 1)
        penalised = np.r_[np.full(X.shape[1], float(np.isfinite(C))), 0][:, None]
        self.l1, self.l2 = l1_ratio * penalised, (1 - l1_ratio) * penalised

    def __call__(self, parameters):
        penalty = self.l1 * np.abs(parameters) + self.l2 / 2 * parameters**2
        return loss(self.A @ parameters, self.labels, self.costs) + penalty.sum()

    def of(self, fitted):
        return self(np.c_[fitted.coef_, fitted.intercept_].T)

    def optimum(self):
        return self(self.minimiser())

    def minimiser(self):
        return self._proximal_gradient() if self.l1.any() else self._newton()

    def _gradient(self, parameters):
        pulls = self.costs[:, None] * residuals(self.A @ parameters, self.labels)
        return self.A.T @ pulls + self.l2 * parameters

    def _newton(self):
        parameters = np.zeros((self.A.shape[1], self.width))
        for _ in range(200):
            p = np.exp(log_probabilities(self.A @ parameters))[:, -self.width :]
            bends = p[:, :, None] * (np.eye(self.width) - p[:, None, :]) * self.costs[:, None, None]
            hessian = np.einsum("ij,ikl,im->jkml", self.A, bends, self.A, optimize=True)
            hessian = hessian.reshape(parameters.size, -1) + np.diag(self.l2.repeat(self.width))
            scales = np.sqrt(hessian.diagonal()) + 1e-150
            gradient = self._gradient(parameters).ravel()
            step = np.linalg.lstsq(hessian / np.outer(scales, scales), gradient / scales, 1e-13)[0]
            step, value = (step / scales).reshape(parameters.shape), self(parameters)
            if gradient @ step.ravel() < 1e-20 * value:
                break
            while self(parameters - step) > value * (1 + 1e-13):
                step /= 2
            parameters -= step
        return parameters

    def _proximal_gradient(self):
        """FISTA with restarts, on columns scaled to unit length."""
        lengths = np.linalg.norm(self.A * np.sqrt(self.costs)[:, None], axis=0) + 1e-3
        spread = np.linalg.norm(self.A * np.sqrt(self.costs)[:, None] / lengths, 2) ** 2
        rates = 1 / (spread * lengths[:, None] ** 2 / 2 + self.l2)
        parameters = ahead = np.zeros((self.A.shape[1], self.width))
        age = 0
        for _ in range(100_000):
            moved = ahead - rates * self._gradient(ahead)
            moved = np.sign(moved) * np.maximum(np.abs(moved) - rates * self.l1, 0)
            if np.abs((moved - ahead) / rates).max() < 1e-9:
                return moved
            age = 0 if np.vdot(ahead - moved, (moved - parameters) / rates) > 0 else age + 1
            parameters, ahead = moved, moved + age / (age + 3) * (moved - parameters)
        raise AssertionError("the oracle did not converge")
