"""Large parts of an accumulator. In one process they are simply a list and a dict."""

from collections.abc import Iterable, Mapping


class ListView[V](list[V]):
    def get(self) -> Iterable[V]:
        return self

    def add(self, value: V) -> None:
        self.append(value)

    def add_all(self, values: Iterable[V]) -> None:
        self.extend(values)


class MapView[K, V](dict[K, V]):
    """As in PyFlink's state, a missing key gives None, and removing one does nothing."""

    def __missing__(self, key: K) -> None:
        return None

    def __delitem__(self, key: K) -> None:
        self.remove(key)

    def put(self, key: K, value: V) -> None:
        self[key] = value

    def put_all(self, dict_value: Mapping[K, V]) -> None:
        self.update(dict_value)

    def remove(self, key: K) -> None:
        self.pop(key, None)

    def contains(self, key: K) -> bool:
        return key in self

    def is_empty(self) -> bool:
        return not self
