"""The command's checkpoints: which may be resumed, and when one is written."""

import os
import time
from argparse import Namespace
from typing import Any

from fastmaxent.cli import recipes
from fastmaxent.cli.arguments import CHECKPOINT_SECONDS
from fastmaxent.cli.online_position import Position
from fastmaxent.cli.outputs import check_output
from fastmaxent.cli.reading import Request
from fastmaxent.online.learner import Learner
from fastmaxent.online.settings import OnlineParameters

REST = 20  # after writing a checkpoint, learning gets this many times as long
LEARNING_OPTIONS = "method", "learning_rate", "alpha", "l1_ratio", "fit_intercept"
NEW_DATA = "to go on with new data, give it as --start-from, with a new --checkpoint"


class Checkpoints:
    """`learner` is the one to go on with, if any; `start` is None unless checkpoints are kept."""

    def __init__(
        self, arguments: Namespace, parameters: OnlineParameters, request: Request
    ) -> None:
        self.path: str | None = getattr(arguments, "checkpoint", None)
        self.every: float = getattr(arguments, "checkpoint_every", CHECKPOINT_SECONDS)
        self.parameters, self.options = parameters, _options(arguments, request)
        self.learner: Learner | None = None
        self.text: list[str] = []  # the columns of free text
        self.start = self.position = None if self.path is None else Position()
        origin = getattr(arguments, "start_from", None)
        self._check_paths(arguments, origin)
        self.origin = None if origin is None else self._start_from(origin)
        if self.path is not None and os.path.exists(self.path):
            self._resume(self.path)
        self._saved, self._due = self.start, time.monotonic() + self.every

    def reached(self, learner: Learner, position: Position) -> None:
        self.position = position
        if time.monotonic() >= self._due:
            self.save(learner)

    def save(self, learner: Learner) -> None:
        if self.path is None or self.position is None or self.position == self._saved:
            return
        from fastmaxent.online.checkpoint import save

        began = time.monotonic()
        facts = {"options": self.options, "text": self.text, "origin": self.origin}
        save(learner, self.path, facts | self.position.as_json())
        ended = time.monotonic()
        self._saved, self._due = self.position, ended + max(self.every, REST * (ended - began))

    def _check_paths(self, arguments: Namespace, origin: str | None) -> None:
        if not self.every >= 0:
            raise ValueError(f"--checkpoint-every must be 0 or more seconds, not {self.every}")
        if self.path is None and "checkpoint_every" in arguments:
            raise ValueError("--checkpoint-every needs --checkpoint")
        given = {"--output": arguments.output, "--checkpoint": self.path, "--start-from": origin}
        seen: dict[str, str] = {}
        for option, path in given.items():
            if path == "-":
                raise ValueError(f"{option} names a file, and cannot be -")
            other = option if path is None else seen.setdefault(os.path.realpath(path), option)
            if other != option:
                raise ValueError(f"{other} and {option} are the same file, {path}; name another")
        if self.path is not None:
            check_output(self.path, arguments.data)

    def _start_from(self, path: str) -> list[Any]:
        """Returns what tells this checkpoint from others."""
        learner, facts = self._load(path, [*recipes.OPTIONS, "zero_based"])
        forgotten = _left_out(facts.get("options", {})) - _left_out(self.options)
        # Any field of a dict is hashed, whereas a table's map names its columns.
        if forgotten and learner.feature_map is not None and learner.feature_map.kind == "named":
            raise ValueError(
                f"{path} was made without the field {min(forgotten)!r} as a feature; "
                "name it with --ignore or --weight again"
            )
        learner.expect_new_rows()
        return [learner.n_rows, repr(learner.progressive_loss)]

    def _resume(self, path: str) -> None:
        _, facts = self._load(path, list(self.options))
        if facts.get("origin") != self.origin:
            raise ValueError(f"{path} was made with another --start-from, or without this one")
        try:
            self.start = self.position = Position.from_json(facts)
        except (KeyError, TypeError):
            raise ValueError(f"{path} is damaged: its position cannot be read") from None
        if self.start.epoch >= self.parameters.epochs:
            raise ValueError(f"{path} is in epoch {self.start.epoch + 1}, which is past --epochs")

    def _load(self, path: str, compared: list[str]) -> tuple[Learner, dict[str, Any]]:
        from fastmaxent.online.checkpoint import load

        self.learner = None  # frees an earlier one
        learner, position = load(path)
        facts = position or {}
        then, now = facts.get("options", {}), self.options
        if not then and path == self.path:
            raise ValueError(f"{path} does not say which rows it learnt; {NEW_DATA}")
        then = {"zero_based": now["zero_based"]} | then  # Python's checkpoints do not say
        pairs = {name: (then.get(name), now[name]) for name in compared}
        for name in LEARNING_OPTIONS:
            pairs[name] = getattr(learner.parameters, name), getattr(self.parameters, name)
        for name, (old, new) in pairs.items():
            if old != new:
                raise ValueError(
                    f"{path} was made with another --{name.replace('_', '-')}: {_shown(old)}, "
                    f"and now {_shown(new)}; give the same options, or another checkpoint"
                )
        learner.parameters = self.parameters
        self.learner, self.text = learner, facts.get("text", [])
        return learner, facts


def _options(arguments: Namespace, request: Request) -> dict[str, Any]:
    """Those that say how data becomes rows, as JSON gives them back."""
    options = {name: getattr(arguments, name, None) for name in recipes.OPTIONS}
    if isinstance(options["ngrams"], tuple):
        options["ngrams"] = list(options["ngrams"])
    columns = {name: sorted(getattr(arguments, name)) for name in ("text", "categorical", "ignore")}
    reading = {name: getattr(request, name) for name in ("target", "weight", "zero_based")}
    return options | columns | reading


def _left_out(options: dict[str, Any]) -> set[str]:
    return set(filter(None, [*options.get("ignore", ()), options.get("weight")]))


def _shown(value: Any) -> str:
    return "not given" if value in (None, []) else str(value)
