"""Logs on standard error, as text or JSON, in which no fault can repeat without end."""

import json
import logging
from collections import Counter
from datetime import UTC, datetime

from stream_miner.settings import LogSettings

QUIET_SECONDS = 30
REPEATS = 3


class Throttle(logging.Filter):
    """Lets each warning or error through only a few times in each period. Its arguments may differ."""

    def __init__(self) -> None:
        super().__init__()
        self._since = 0.0
        self._seen: Counter[str] = Counter()

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno < logging.WARNING and record.name != "stream_miner.librdkafka":
            return True
        if abs(record.created - self._since) > QUIET_SECONDS:
            self._since, self._seen = record.created, Counter()
        self._seen[str(record.msg)] += 1
        return self._seen[str(record.msg)] <= REPEATS


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line)


def configure_logs(settings: LogSettings) -> None:
    handler = logging.StreamHandler()
    text = logging.Formatter("%(asctime)s %(levelname)-7s %(message)s", "%Y-%m-%d %H:%M:%S")
    handler.setFormatter(JsonFormatter() if settings.format == "json" else text)
    handler.addFilter(Throttle())
    # Libraries stay at warnings: their debugging lines can quote secrets.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("stream_miner").setLevel(settings.level.upper())
    logging.captureWarnings(True)
