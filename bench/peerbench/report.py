"""Tables of figures with their targets, as Markdown."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from .engines import Loopscope

Value = float | str | None


@dataclass(frozen=True)
class Row:
    title: str
    values: dict[str, Value]
    ratio: float | None  # Loopscope's figure to the least of the others
    target: str
    is_missed: bool


class Section:
    """A column for each result. The one that is judged is Loopscope's, and the others are its baselines.

    With none to judge, the table has no ratios and no targets.
    """

    def __init__(self, title: str, results: Mapping[str, Any], judged: str | None = Loopscope.name) -> None:
        self.title = title
        self.rows: list[Row] = []
        self.failures: list[str] = []
        self._results, self._judged = results, judged

    def add(
        self,
        title: str,
        read: Callable[[Any], Value],
        *,
        max_ratio: float | None = None,
        at_most: float | None = None,
        is_cost: bool = True,
    ) -> None:
        values = {name: read(result) for name, result in self._results.items()}
        numbers = {name: value for name, value in values.items() if isinstance(value, int | float)}
        own = numbers.pop(self._judged, None) if self._judged else None
        best = min(numbers.values(), default=0)
        ratio = own / best if is_cost and own is not None and best else None
        if max_ratio is not None:
            target, is_missed = f"ratio {max_ratio}", ratio is not None and ratio > max_ratio
        elif at_most is not None:
            target, is_missed = _cell(at_most), own is None or own > at_most
        else:
            target, is_missed = "", False
        self.rows.append(Row(title, values, ratio, target, is_missed))

    @property
    def has_passed(self) -> bool:
        return not self.failures and not any(row.is_missed for row in self.rows)

    def markdown(self) -> str:
        lines: list[list[Value]] = [["Figure", *self._results, "Ratio", "At most"]]
        lines.append(["---", *["--:"] * (len(self._results) + 2)])
        for row in self.rows:
            target = row.target + (", **missed**" if row.is_missed else "")
            lines.append([row.title, *row.values.values(), row.ratio, target])
        if not self._judged:
            lines = [line[:-2] for line in lines]
        table = "\n".join("| " + " | ".join(map(_cell, line)) + " |" for line in lines)
        return "\n\n".join([f"## {self.title}", table, *(f"**Failed:** {line}" for line in self.failures)]) + "\n"


def _cell(value: Value) -> str:
    if isinstance(value, int | float):
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return value or ""
