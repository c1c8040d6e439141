"""How a set of settings refuses a bad one."""

from numbers import Real


class Validated:
    def _require(self, name: str, holds: bool, what: str) -> None:
        if not holds:
            raise ValueError(f"{name} must be {what}, not {getattr(self, name)!r}.")


def within(number: object, lowest: float, highest: float) -> bool:
    return isinstance(number, Real) and lowest <= float(number) <= highest
