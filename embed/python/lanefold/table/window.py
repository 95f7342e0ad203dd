"""Descriptions of group windows and OVER windows."""

from dataclasses import dataclass, replace
from typing import Self

from lanefold.table.expression import Expression
from lanefold.table.expressions import UNBOUNDED_RANGE


@dataclass(frozen=True, eq=False)
class GroupWindow:
    """A length is a duration, such as `lit(10).minutes`, or a `row_interval`."""

    size: Expression | None = None
    slide: Expression | None = None
    gap: Expression | None = None
    time: Expression | None = None
    name: str | None = None

    def every(self, slide: Expression) -> Self:
        return replace(self, slide=slide)

    def on(self, time_field: Expression) -> Self:
        return replace(self, time=time_field)

    def alias(self, alias: str) -> Self:
        return replace(self, name=alias)


class Tumble:
    @staticmethod
    def over(size: Expression) -> GroupWindow:
        return GroupWindow(size=size)


class Slide:
    @staticmethod
    def over(size: Expression) -> GroupWindow:
        return GroupWindow(size=size)


class Session:
    @staticmethod
    def with_gap(gap: Expression) -> GroupWindow:
        return GroupWindow(gap=gap)


@dataclass(frozen=True, eq=False)
class OverWindow:
    keys: tuple[Expression, ...] = ()
    time: Expression | None = None
    frame: Expression | None = None
    name: str | None = None

    @property
    def reach(self) -> Expression:
        return UNBOUNDED_RANGE if self.frame is None else self.frame

    def order_by(self, order_by: Expression) -> Self:
        return replace(self, time=order_by)

    def preceding(self, preceding: Expression) -> Self:
        return replace(self, frame=preceding)

    def following(self, following: Expression) -> Self:
        if following._operation != "current":
            raise NotImplementedError("a frame ends at CURRENT_ROW or CURRENT_RANGE")
        return self

    def alias(self, alias: str) -> Self:
        return replace(self, name=alias)


class Over:
    @staticmethod
    def partition_by(*partition_by: Expression) -> OverWindow:
        return OverWindow(keys=partition_by)

    @staticmethod
    def order_by(order_by: Expression) -> OverWindow:
        return OverWindow(time=order_by)
