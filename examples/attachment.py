"""Does a prepositional phrase attach to the verb or to the noun? A model with joint features.

    python examples/attachment.py CORPUS

CORPUS is Ratnaparkhi, Reynar and Roukos's data as a tab-separated file, which may be compressed,
with the columns split (train or test), verb, noun1, prep, noun2 and attachment (V or N).
"""

import csv
import sys
from itertools import combinations

import pandas as pd

import fastmaxent as fm

HEADS = ["verb", "noun1", "prep", "noun2"]
# Every set of head words that has the preposition, and each other word alone.
TEMPLATES = [
    places
    for size in range(1, 5)
    for places in combinations(range(4), size)
    if size == 1 or HEADS.index("prep") in places
]


def read(path, split):
    table = pd.read_csv(path, sep="\t", quoting=csv.QUOTE_NONE, dtype=str, na_filter=False)
    table = table[table["split"] == split]
    cases = [tuple(map(plain, words)) for words in table[HEADS].to_numpy().tolist()]
    return cases, table["attachment"].tolist()


def plain(word):
    return "NUMBER" if word[:1].isdigit() else word.lower()


def contexts(words):
    return [" ".join([f"{HEADS[k]}={words[k]}" for k in places]) for places in TEMPLATES]


def features(words, attachment):
    """Each feature sees both the words and the answer that is being tried."""
    found = {f"{attachment}: {context}": 1 for context in contexts(words)}
    # One weight serves both answers here: it is about the word that would govern the phrase.
    governor = words[0] if attachment == "V" else words[1]
    return found | {f"{governor} governs {words[2]}": 1}


def main(path):
    model = fm.ConditionalMaxent(feature_function=features).fit(*read(path, "train"))
    accuracy = model.score(*read(path, "test"))
    print(f"{len(model.coef_):,} features, {accuracy:.1%} of the test cases right")
    for name, weight in model.model_.top_features(5):
        print(f"{weight:6.2f}  {name}")
    for words in ("join", "board", "as", "director"), ("buy", "shares", "of", "stock"):
        places, probabilities = model.model_.rank([features(words, side) for side in "VN"])
        print(f"{' '.join(words)}: {'VN'[places[0]]}, with probability {probabilities[0]:.2f}")
    return accuracy


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) == 2 else sys.exit(__doc__))
