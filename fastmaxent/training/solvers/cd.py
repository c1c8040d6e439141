import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fastmaxent.core.types import Floats
from fastmaxent.core.weights import entries, from_entries
from fastmaxent.training.certificate import DualPoint
from fastmaxent.training.problem import Point, Problem
from fastmaxent.training.solvers.column_store import ColumnStore
from fastmaxent.training.solvers.line_search import estimated_bound, search, separates
from fastmaxent.training.solvers.protocol import Goal, Step
from fastmaxent.training.solvers.descent import Descent
from fastmaxent.training.solvers.working_set import Pairs, price, P
import time
V = P("V", 0)

def solve(problem: Problem, start: Point, goal: Goal) -> Iterator[Step]:
    store, point = ColumnStore(problem.matrix), start
    columns, classes, weights = entries(start.weights)
    pairs = Pairs(columns, classes, weights, np.zeros(len(weights)))
    dual = DualPoint(problem, start.residuals.copy())
    pairs, bound, is_whole = price(dual, pairs.take(np.argsort(classes, kind="stable")))
    pen = problem.penalty
    while True:
        d = Descent(problem, point, pairs, store.fetch(pairs.columns), dual.residuals)
        obj = point.objective
        t0 = time.perf_counter()
        every = active = np.arange(len(pairs.weights))
        total = 0
        fresh = np.maximum(np.abs(pairs.anchors[pairs.weights == 0]) - pen.l1, 0)
        for n in range(200):
            progress = d.sweep(active, goal.random, pen.l1, False)
            total += progress
            v = pen.violations(d.weights, d.gradients)
            S = np.abs(d.weights) @ v
            Q = v @ v / 2 / pen.l2 if pen.l2 else math.inf
            if V > 1: print(f"       sweep {len(active)} progress {progress/obj:.1e} S {S/obj:.1e} Q {Q/obj:.1e} max {v.max()/pen.l1:.1e} fails {d.nfail}")
            done = min(S * P("SF", 1), Q * P("QF", .3)) < goal.tol * obj
            if done or progress < total * min(P("K", 0.1), P("KW", 1) * math.sqrt(total / obj)) and total > P("LAST", 3) * goal.tol * obj:
                break
            active = np.flatnonzero((d.weights != 0) | (np.abs(d.gradients) > P("SHR", 0.9) * pen.l1))
            if (R := int(P("REP", 0))) and n > 0:
                order = np.argsort(-d.gains[active] / d.sizes[active])
                cost = d.sizes[active[order]].cumsum()
                hot = np.sort(active[order[: cost.searchsorted(P("HOT", 0.1) * cost[-1])]])
                pr = d.sweep(hot, goal.random, pen.l1, False, R)
                total += pr
                if V > 1: print(f"          hot {len(hot)} {pr/obj:.1e}")
        m = 0
        if done and S < Q:
            room = goal.tol * obj / (pen.l1 * np.abs(d.weights).sum() + 1e-300)
            for m in range(1, 30):
                d.sweep(every if m == 1 else active, goal.random, pen.l1 * (1 - min(P("MARG", 0.) * room, .01)), True)
                active = np.flatnonzero(np.abs(d.gradients) > 0.9 * pen.l1)
                worst = np.abs(d.gradients).max() / pen.l1 - 1
                if V > 1: print(f"       repair {len(active)} worst {worst:.1e} room {room:.1e} slack {(pen.value(d.weights) + d.weights @ d.gradients)/obj:.1e}")
                if worst < P("RF", 1) * room:
                    break
        if V: print(f"     round pairs {len(pairs.weights)} nnz {d.columns.n_entries} viol {np.count_nonzero(fresh)} sweeps {n+1}+{m} fails {d.nfail} support {np.count_nonzero(d.weights)} gain {total/obj:.1e} ms {1e3*(time.perf_counter()-t0):.1f}")
        weights = from_entries(pairs.columns, pairs.classes, d.weights, problem.shape)
        point = problem.point(weights, d.intercept)
        dual = DualPoint(problem, point.residuals.copy())
        pairs, bound, is_whole = price(dual, pairs._replace(weights=d.weights))
        yield Step(point, bound, d.work + 4 * problem.matrix.work(problem.width))
