from typing import Self


class Configuration:
    """Settings, all held as text."""

    def __init__(self) -> None:
        self._values: dict[str, str] = {}

    def set_string(self, key: str, value: str) -> Self:
        self._values[key] = str(value)
        return self

    def set_integer(self, key: str, value: int) -> Self:
        return self.set_string(key, str(value))

    def set_boolean(self, key: str, value: bool) -> Self:
        return self.set_string(key, str(value).lower())

    def get_string(self, key: str, default_value: str | None) -> str | None:
        return self._values.get(key, default_value)

    def contains_key(self, key: str) -> bool:
        return key in self._values

    def add_all(self, other: "Configuration") -> Self:
        self._values.update(other._values)
        return self

    def to_dict(self) -> dict[str, str]:
        return dict(self._values)
