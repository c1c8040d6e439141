"""The same features in a global model p(x, y) and in a conditional one, p(y | x).

Two witnesses report whether it rains, but the second only repeats the first. The global model has
to explain the reports too, and with these features it is naive Bayes: it counts the evidence twice.
The conditional model takes the reports as given, and shares one witness's weight between the two.
"""

from itertools import product

import numpy as np

import fastmaxent as fm

WORLDS = list(product([0, 1], repeat=3))  # the two reports, and the rain
DAYS = {(1, 1, 1): 40, (1, 1, 0): 10, (0, 0, 1): 10, (0, 0, 0): 40}


def features(first, second, rain):
    return {"rain": rain, ("first", first, rain): 1, ("second", second, rain): 1}


def main():
    rows = [features(*world) for world in WORLDS]
    counts = [DAYS.get(world, 0) for world in WORLDS]
    reports = [world[:2] for world in WORLDS]

    # The only difference: one group of all the worlds, or a group for each pair of reports.
    joint = fm.MaxentDistribution().fit(rows, counts).probabilities_
    conditional = fm.ConditionalMaxent(C=np.inf).fit(rows, counts, reports)

    answers = {
        "data": DAYS[1, 1, 1] / (DAYS[1, 1, 1] + DAYS[1, 1, 0]),
        "global": joint[-1] / joint[-2:].sum(),
        "conditional": conditional.predict_proba(rows, reports)[-1],
    }
    print("The probability of rain when both say so:")
    for name, answer in answers.items():
        print(f"  {name:12} {answer:.3f}")
    disagreement = sum(p for p, (a, b) in zip(joint, reports, strict=True) if a != b)
    print(f"Only the global model rates the reports: they disagree with p = {disagreement:.2f}.")
    return answers


if __name__ == "__main__":
    main()
