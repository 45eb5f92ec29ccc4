"""Judges whether a partial aggregate repays its table."""

from __future__ import annotations

_LITTLE_HELP = 0.75
"""A share of rows that start a group, or of that share in an empty table."""
_TABLES_BETWEEN_TRIALS = 32


class Reduction:
    """Keys that come in runs need only a small table, and keys that seldom repeat need none.

    It goes by counts alone, so a task that runs again decides alike.
    """

    def __init__(self, batch_rows: int) -> None:
        self._sample_rows = max(1, batch_rows // 4)
        self._least_groups = batch_rows // 16
        self._tables_to_cut_short = 0
        self._hashes = True
        self._rows = self._groups = 0
        self._rate_when_empty: float | None = None

    def wants_new_table(self, groups: int) -> bool:
        return self._tables_to_cut_short > 0 and groups > self._least_groups

    def start_table(self) -> bool:
        """Whether it should hash its keys."""
        self._tables_to_cut_short = max(0, self._tables_to_cut_short - 1)
        self._rows, self._groups, self._rate_when_empty = 0, 0, None
        return self._hashes or not self._tables_to_cut_short

    def note(self, rows: int, groups: int) -> None:
        """So many more rows have been added, and the table now has so many groups."""
        self._rows += rows
        if self._tables_to_cut_short or self._rows < self._sample_rows:
            return
        rate = (groups - self._groups) / self._rows
        self._rows, self._groups = 0, groups
        if self._rate_when_empty is None:
            self._rate_when_empty = rate
        elif groups > self._least_groups and rate > _LITTLE_HELP * self._rate_when_empty:
            self._tables_to_cut_short = _TABLES_BETWEEN_TRIALS
            self._hashes = self._rate_when_empty < _LITTLE_HELP
