"""Notices a mapping that matches nothing, which would otherwise look like a quiet topic."""

import logging
from collections.abc import Iterable, Mapping
from typing import Any

from stream_miner.wording import counted

logger = logging.getLogger(__name__)

FIRST_LOG_AT_RECORDS = 10
# A topic may hold mostly other events, so a source that has matched is reported only after this many.
LONG_SILENCE_RECORDS = 100_000


class MatchMonitor:
    """Keeps `warnings` current for one source. Each of `paths` is expected to find a value some time."""

    def __init__(self, source_name: str, paths: Iterable[str]) -> None:
        self.warnings: list[str] = []
        self._unmatched_paths = set(paths)
        self._name = source_name
        self._has_matched = False
        self._silent_records = 0
        self._records = 0
        self._next_log_at = FIRST_LOG_AT_RECORDS
        self._has_logged = False

    def note_columns(self, columns: Mapping[str, list[Any]]) -> None:
        self._unmatched_paths = {
            path
            for path in self._unmatched_paths
            if all(value is None or value == [] for value in columns[path])
        }

    def note_outcome(self, records: int, matched: bool) -> None:
        """Updates the warnings after some records. They are logged again at ten times as many records."""
        self._records += records
        self._has_matched |= matched
        self._silent_records = 0 if matched else self._silent_records + records
        self.warnings = self._findings()
        if not self.warnings:
            if self._has_logged:
                logger.info("`%s` matches now.", self._name)
            self._has_logged, self._next_log_at = False, FIRST_LOG_AT_RECORDS
        elif self._records >= self._next_log_at:
            self._has_logged, self._next_log_at = True, self._records * 10
            for warning in self.warnings:
                logger.warning("%s `stream-miner peek` shows how records are read.", warning)

    def _findings(self) -> list[str]:
        if self._silent_records >= (LONG_SILENCE_RECORDS if self._has_matched else 1):
            return [
                f"The mapping `{self._name}` matched nothing in the last "
                f"{counted(self._silent_records, 'record')}: check its filter and paths."
            ]
        return [
            f"The path `{self._name}.{path}` matched nothing in {counted(self._records, 'record')}."
            for path in sorted(self._unmatched_paths)
            if self._has_matched
        ]
