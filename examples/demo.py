"""Which package of Python's standard library is a passage of source code from?"""

import sysconfig
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import fastmaxent as fm

LIBRARY = Path(sysconfig.get_path("stdlib"))
PACKAGES = "asyncio concurrent ctypes email http importlib json logging multiprocessing"
PACKAGES += " unittest urllib wsgiref xml"
LINES = 20  # in a passage


def passages(library: Path, held_out: bool) -> Iterator[tuple[str, str]]:
    """(text, package). Whole files are held out, since passages of one file share their names."""
    for package in PACKAGES.split():
        paths = sorted((library / package).rglob("*.py"))
        paths = [path for path in paths if "test" not in path.relative_to(library).parts]
        for number, path in enumerate(paths):
            if (number % 5 == 4) == held_out:
                lines = [line for line in path.read_text("utf-8").splitlines() if line.strip()]
                for start in range(0, len(lines), LINES):
                    yield "\n".join(lines[start : start + LINES]), package


def main(library: Path = LIBRARY) -> None:
    texts, labels = zip(*passages(library, held_out=False), strict=True)
    new_texts, new_labels = zip(*passages(library, held_out=True), strict=True)
    print(f"{len(texts):,} passages from {len(set(labels))} packages of the standard library")

    classifier = fm.LogisticRegression(C=100, features=fm.TextFeatures(ngrams=3))
    began = time.perf_counter()
    classifier.fit(texts, labels)
    model = classifier.model_
    print(f"vectorised and fitted in {time.perf_counter() - began:.2f} s: {model}")
    print(f"gap_ = {classifier.gap_:.1e}: the objective is proven this close to the optimum")

    accuracy = classifier.score(new_texts, new_labels)
    guess = np.unique(new_labels, return_counts=True)[1].max() / len(new_labels)
    print(f"accuracy on {len(new_texts):,} passages of unseen files: {accuracy:.1%}")
    print(f"always naming their commonest package: {guess:.1%}")

    line = "async def close(self): await self._transport.wait_closed()"
    print(f"\n{line}\n{model.explain(line)}")


if __name__ == "__main__":
    main()
