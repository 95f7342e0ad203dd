"""What an environment's configuration means for a query. A setting is honoured, is without effect, or is refused."""

import csv
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import timedelta
from fnmatch import fnmatchcase
from functools import cached_property

from lanefold import _native
from lanefold.common import Configuration

STATE_TTL = "table.exec.state.ttl"
LOCAL_TIME_ZONE = "table.local-time-zone"
_JOB_PARAMETERS = "pipeline.global-job-parameters"

_HONOURED = (
    STATE_TTL,
    LOCAL_TIME_ZONE,
    "table.exec.mini-batch.enabled",
    "table.exec.mini-batch.size",
    "table.exec.mini-batch.allow-latency",  # A slice never waits for more rows.
    "table.exec.resource.default-parallelism",
    "table.display.max-column-width",
    "lanefold.backend",
    "lanefold.isa",
    "lanefold.file.*",
)

#: These tune Flink's engine, or concern what is refused anyway: SQL, catalogs, joins and connectors.
_WITHOUT_EFFECT = (
    "table.builtin-*-name",
    "table.dml-sync",
    "table.dynamic-table-options.enabled",
    "table.exec.*-join.*",
    "table.exec.async-*",
    "table.exec.deduplicate.*",
    "table.exec.disabled-operators",
    "table.exec.local-hash-agg.*",
    "table.exec.operator-fusion-codegen.enabled",
    "table.exec.rank.topn-cache-size",
    "table.exec.resource.*memory",
    "table.exec.simplify-operator-name-enabled",
    "table.exec.sink.*",
    "table.exec.sort.async-merge-enabled",
    "table.exec.sort.max-num-file-handles",
    "table.exec.spill-compression.*",
    "table.exec.uid.*",
    "table.exec.window-agg.buffer-size-limit",
    "table.generated-code.*",
    "table.optimizer.*",
    "table.plan.*",
    "table.resources.download-dir",
    "table.sql-dialect",
)

#: These change results, and lanefold has one of their behaviours. Each has its name, and a pattern of its spellings.
_FIXED = {
    "table.exec.emit.early-fire.enabled": ("false", "false"),
    "table.exec.emit.late-fire.enabled": ("false", "false"),
    "table.exec.legacy-cast-behaviour": ("disabled", "disabled"),
    "table.exec.sort.default-limit": ("-1", "-1"),
    "table.exec.source.cdc-events-duplicate": ("false", "false"),
    "table.exec.source.idle-timeout": ("0", r"0 *[a-z]*"),
}

_DURATIONS = (
    r"(?P<days>\d+) *(d|days?)",
    r"(?P<hours>\d+) *(h|hours?)",
    r"(?P<minutes>\d+) *(m|min|minutes?)",
    r"(?P<seconds>\d+) *(s|secs?|seconds?)",
    r"(?P<milliseconds>\d+) *(ms|millis?|milliseconds?)?",
    r"p(?=.*\d)((?P<days>\d+)d)?(t((?P<hours>\d+)h)?((?P<minutes>\d+)m)?((?P<seconds>\d+)s)?)?",
)


def parse_duration(key: str, text: str) -> timedelta:
    """Such as "10 s", "1h" or "PT1M30S". As in Flink, a bare number counts milliseconds."""
    for spelling in _DURATIONS:
        if match := re.fullmatch(spelling, text.strip().lower()):
            with suppress(OverflowError):
                return timedelta(**{unit: int(count) for unit, count in match.groupdict("0").items()})
    raise _native.Error(f"{key} must be a whole number of ms, s, min, h or d, such as '10 s', but is {text!r}")


def _check_supported(key: str, value: str) -> None:
    if key in _FIXED:
        name, spellings = _FIXED[key]
        if not re.fullmatch(spellings, value.strip().lower()):
            raise _native.Error(f"{key} can only be {name} in lanefold, but is {value!r}")
    elif key.startswith(("table.", "lanefold.")) and not any(
        fnmatchcase(key, pattern) for pattern in (*_HONOURED, *_WITHOUT_EFFECT)
    ):
        raise _native.Error(f"lanefold does not have the setting {key}. Remove it, or check its spelling.")


class Settings:
    """As they are at one moment."""

    def __init__(self, values: Mapping[str, str], streaming: bool) -> None:
        for key, value in values.items():
            _check_supported(key, value)
        mode = "streaming" if streaming else "batch"
        if values.get("execution.runtime-mode", mode).lower() != mode:
            raise _native.Error(f"execution.runtime-mode cannot differ from the mode of the environment, {mode}")
        self._values = values
        self._blank_jobs: dict[bool, _native.Job] = {}
        self.streaming = streaming
        self.time_zone = values.get(LOCAL_TIME_ZONE, "UTC").strip()
        if LOCAL_TIME_ZONE in values:
            try:
                _native.Job(time_zone=self.time_zone)
            except _native.Error as error:
                raise _native.Error(f"{LOCAL_TIME_ZONE}: {error}") from None
        in_mini_batches = self._flag("table.exec.mini-batch.enabled") and streaming
        self.mini_batch_size = self._count("table.exec.mini-batch.size", 8192) if in_mini_batches else None
        self.max_column_width = self._count("table.display.max-column-width", 30)
        retention = parse_duration(STATE_TTL, values[STATE_TTL]) if STATE_TTL in values else timedelta()
        self.idle_ttl = retention // timedelta(milliseconds=1) if streaming else 0
        """In milliseconds, or 0 for never. As in Flink, a batch job forgets nothing."""

    def are(self, configuration: Configuration) -> bool:
        return self._values == configuration._values

    def _count(self, key: str, default: int) -> int:
        """As in Flink, -1 leaves it unset."""
        text = self._values.get(key, "-1").strip()
        if text == "-1":
            return default
        if not text.isdecimal() or not 0 < int(text) < 2**63:
            raise _native.Error(f"{key} must be a whole number above 0, but is {text!r}")
        return int(text)

    def _flag(self, key: str) -> bool:
        text = self._values.get(key, "false")
        if text.strip().lower() not in ("true", "false"):
            raise _native.Error(f"{key} must be true or false, but is {text!r}")
        return text.strip().lower() == "true"

    @cached_property
    def emission(self) -> _native.Emission:
        if not self.streaming:
            return _native.Emission.AT_END
        return _native.Emission.PER_BATCH if self.mini_batch_size else _native.Emission.PER_ROW

    def _job_parameters(self) -> dict[str, str]:
        """Every setting, and the pairs of pipeline.global-job-parameters, written as `a:1,b:2`."""
        listed = next(csv.reader([self._values.get(_JOB_PARAMETERS, "")], quotechar="'"))
        pairs = [pair.partition(":") for pair in listed]
        prefixed = {key.removeprefix(_JOB_PARAMETERS + "."): value for key, value in self._values.items()}
        return prefixed | {key.strip(): value.strip() for key, _, value in pairs}

    def job(self, one_thread: bool) -> _native.Job:
        if one_thread not in self._blank_jobs:
            self._blank_jobs[one_thread] = self._blank_job(one_thread)
        return self._blank_jobs[one_thread].copy()

    def _blank_job(self, one_thread: bool) -> _native.Job:
        threads = self._count("table.exec.resource.default-parallelism", self._count("parallelism.default", 1))
        return _native.Job(
            backend=self._values.get("lanefold.backend", "auto"),
            isa=self._values.get("lanefold.isa"),
            threads=1 if one_thread else threads,
            parameters=self._job_parameters(),
            time_zone=self.time_zone,
            files={
                key.removeprefix("lanefold.file."): path
                for key, path in self._values.items()
                if key.startswith("lanefold.file.")
            },
        )
