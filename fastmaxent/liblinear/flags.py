"""LIBLINEAR's flags, for the programs and the Python functions alike."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from fastmaxent.liblinear.solvers import SOLVERS, Solver, solver_names

Words: TypeAlias = str | Sequence[str] | None

FREE_BIAS_SOLVERS, SEARCH_SOLVERS = (0, 2, 5, 6, 11), (0, 2, 11)
SEARCH_FOLDS = 5


class UsageError(ValueError):
    """A flag that is unknown, or lacks its value."""


class parameter:
    """The settings that `train`'s flags give, under LIBLINEAR's names. They may be changed."""

    def __init__(self, options: Words = None) -> None:
        refuse_rest(self.read(options))

    def read(self, options: Words) -> list[str]:
        """Starts from the defaults, and returns the words that follow the flags."""
        self.solver_type = solver_names.L2R_L2LOSS_SVC_DUAL
        self.C, self.p, self.nu, self.bias = 1.0, 0.1, 0.5, -1.0
        self.regularize_bias, self.quiet, self.nr_fold = True, False, 0
        self.nr_thread: int | None = None
        self.weights: dict[int, float] = {}
        words = _Words(options)
        for flag in words.flags():
            self._take(flag, words)
        self.flag_C_specified, self.flag_p_specified = "c" in words.seen, "p" in words.seen
        self.flag_solver_specified = "s" in words.seen
        self.flag_cross_validation = "v" in words.seen
        self.flag_find_parameters = "C" in words.seen
        if not self.flag_solver_specified and words.seen & {"C", "m"}:
            self.solver_type = solver_names.L2R_L2LOSS_SVC
        if self.flag_find_parameters and not self.flag_cross_validation:
            self.nr_fold = SEARCH_FOLDS
        if "e" not in words.seen:
            self.eps = self.solver.default_eps
        return words.rest

    def _take(self, flag: str, words: "_Words") -> None:
        match flag[1]:
            case "s":
                if (number := words.integer(flag)) not in SOLVERS:
                    raise ValueError(f"-s must be one of {_listed(SOLVERS)}, not {number}.")
                self.solver_type = solver_names(number)
            case "c" | "p" | "n" | "e" | "B" as letter:
                name = {"c": "C", "p": "p", "n": "nu", "e": "eps", "B": "bias"}[letter]
                setattr(self, name, words.real(flag))
            case "w":
                label = _integer(flag[2:], "The label that follows -w, as in -w1 or -w-1,")
                self.weights[label] = self.weights.get(label, 1) * words.real(flag)
            case "v":
                self.nr_fold = words.integer(flag)
            case "m":
                self.nr_thread = words.integer(flag)
            case "R":
                self.regularize_bias = False
            case "q":
                self.quiet = True
            case letter if letter != "C":
                raise UsageError(f"There is no option {flag}.")

    @property
    def solver(self) -> Solver:
        return SOLVERS[self.solver_type]

    @property
    def bias_column(self) -> float:
        """The value of the column to append, or a negative one. A free bias needs none."""
        return self.bias if self.regularize_bias else -1

    @property
    def has_folds(self) -> bool:
        return self.flag_cross_validation or self.flag_find_parameters

    def check(self) -> None:
        """Apart from `read`, since a script may set the attributes."""
        number, kind = int(self.solver_type), self.solver.kind
        for flag, value, holds, what in [
            ("-c", self.C, 0 < self.C < math.inf, "above 0"),
            ("-e", self.eps, self.eps > 0, "above 0"),
            ("-p", self.p, self.p >= 0 or kind != "regression", "at least 0"),
            ("-n", self.nu, 0 < self.nu <= 1 or kind != "one-class", "above 0 and at most 1"),
            ("-v", self.nr_fold, self.nr_fold >= 2 or not self.has_folds, "at least 2"),
            ("-m", self.nr_thread, self.nr_thread is None or self.nr_thread > 0, "at least 1"),
            *((f"-w{label}", x, x >= 0, "at least 0") for label, x in self.weights.items()),
        ]:
            if not holds:
                raise ValueError(f"{flag} must be {what}, not {value:g}.")
        if kind == "one-class" and self.bias >= 0:
            raise ValueError("-s 21 takes no -B: its rho is the bias.")
        if not self.regularize_bias and (self.bias != 1 or number not in FREE_BIAS_SOLVERS):
            raise ValueError(f"-R needs -B 1 and one of the solvers {_listed(FREE_BIAS_SOLVERS)}.")
        if self.flag_find_parameters and number not in SEARCH_SOLVERS:
            raise ValueError(f"-C needs one of the solvers {_listed(SEARCH_SOLVERS)}.")

    def __repr__(self) -> str:
        return "\n".join(f"{name}: {value}" for name, value in vars(self).items())


class PredictFlags(NamedTuple):
    probabilities: bool
    quiet: bool
    rest: list[str]


def predict_flags(options: Words) -> PredictFlags:
    words, probabilities = _Words(options), False
    for flag in words.flags():
        if flag[1] == "b":
            probabilities = words.integer(flag) != 0
        elif flag[1] != "q":
            raise UsageError(f"There is no option {flag}.")
    return PredictFlags(probabilities, "q" in words.seen, words.rest)


def is_flag(word: str) -> bool:
    return word.startswith("-") and word != "-"


def refuse_rest(words: list[str]) -> None:
    if words:
        raise UsageError(f"{words[0]!r} is not an option.")


class _Words:
    """Flags end at the first other word. A flag is known by its first letter."""

    def __init__(self, options: Words) -> None:
        if not isinstance(options, str | list | tuple | None):
            raise TypeError(f"Options are a string or a list, not {type(options).__name__}.")
        self.rest = options.split() if isinstance(options, str) else list(map(str, options or ()))
        self.seen: set[str] = set()

    def flags(self) -> Iterator[str]:
        while self.rest and is_flag(self.rest[0]):
            self.seen.add(self.rest[0][1])
            yield self.rest.pop(0)

    def integer(self, flag: str) -> int:
        return _integer(self._value(flag), flag)

    def real(self, flag: str) -> float:
        return _real(self._value(flag), flag)

    def _value(self, flag: str) -> str:
        if not self.rest:
            raise UsageError(f"{flag} needs a value.")
        return self.rest.pop(0)


def _real(word: str, name: str) -> float:
    try:
        if math.isfinite(number := float(word)):
            return number
    except ValueError:
        pass
    raise ValueError(f"{name} must be a finite number, not {word!r}.")


def _integer(word: str, name: str) -> int:
    if (number := _real(word, name)) % 1:
        raise ValueError(f"{name} must be a whole number, not {word!r}.")
    return int(number)


def _listed(numbers: Iterable[int]) -> str:
    return ", ".join(map(str, numbers))
