"""The settings of an environment, as a program gives them."""

from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Self

from lanefold.common import Configuration
from lanefold.table._settings import LOCAL_TIME_ZONE, STATE_TTL, parse_duration
from lanefold.table._unsupported import ExplainsWhatItLacks


@dataclass(frozen=True)
class EnvironmentSettings(ExplainsWhatItLacks):
    streaming: bool = True
    configuration: Configuration = field(default_factory=Configuration)

    class Builder(ExplainsWhatItLacks):
        def __init__(self) -> None:
            self._settings = EnvironmentSettings()

        def in_streaming_mode(self) -> Self:
            self._settings = replace(self._settings, streaming=True)
            return self

        def in_batch_mode(self) -> Self:
            self._settings = replace(self._settings, streaming=False)
            return self

        def with_configuration(self, config: Configuration) -> Self:
            self._settings.configuration.add_all(config)
            return self

        def build(self) -> "EnvironmentSettings":
            return self._settings

    @staticmethod
    def new_instance() -> "EnvironmentSettings.Builder":
        return EnvironmentSettings.Builder()

    @staticmethod
    def in_streaming_mode() -> "EnvironmentSettings":
        return EnvironmentSettings(streaming=True)

    @staticmethod
    def in_batch_mode() -> "EnvironmentSettings":
        return EnvironmentSettings(streaming=False)

    def is_streaming_mode(self) -> bool:
        return self.streaming


class TableConfig(ExplainsWhatItLacks):
    def __init__(self) -> None:
        self._configuration = Configuration()

    def set(self, key: str, value: str) -> Self:
        self._configuration.set_string(key, value)
        return self

    def get(self, key: str, default_value: str) -> str:
        return self._configuration.to_dict().get(key, default_value)

    def get_configuration(self) -> Configuration:
        return self._configuration

    def add_configuration(self, configuration: Configuration) -> None:
        self._configuration.add_all(configuration)

    def set_idle_state_retention(self, duration: timedelta) -> None:
        """In streaming mode, a key that gets no row for this long is forgotten. Zero is never."""
        # Rounded up, so that a very short time does not become never.
        self.set(STATE_TTL, f"{-(-duration // timedelta(milliseconds=1))} ms")

    def get_idle_state_retention(self) -> timedelta:
        return parse_duration(STATE_TTL, self.get(STATE_TTL, "0"))

    def set_local_timezone(self, timezone_id: str) -> None:
        self.set(LOCAL_TIME_ZONE, timezone_id)

    def get_local_timezone(self) -> str:
        return self.get(LOCAL_TIME_ZONE, "UTC")
