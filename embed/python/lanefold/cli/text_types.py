"""Gives a type to a column of CSV or JSON, judged on all its rows. No two values become one, and none is rounded."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from lanefold.cli import dates, numbers
from lanefold.cli.cells import Cells, cast_or_none, first_misfit
from lanefold.cli.reading import Request, positions


@dataclass(frozen=True)
class Rules:
    """For one column."""

    date_format: str | None
    decimal_comma: bool = False
    thousands: str | None = None
    declared: pa.DataType | None = None
    is_key: bool = False
    is_value: bool = True
    is_distinct: bool = False
    is_divided: bool = False


def rules_by_position(header: Sequence[str], request: Request, common: Rules) -> dict[int, Rules]:
    keys, values, distinct, divided = (
        positions(header, names) for names in (request.keys, request.values, request.distinct, request.divided)
    )
    declared = {positions(header, [name])[0]: type_ for name, type_ in request.types.items()}
    return {
        i: replace(
            common,
            declared=declared.get(i),
            is_key=i in keys,
            is_value=i in values,
            is_distinct=i in distinct,
            is_divided=i in divided,
        )
        for i in sorted({*keys, *values})
    }


def _trimmed(cells: Cells) -> Cells:
    texts = pc.utf8_trim_whitespace(cells.texts)
    return replace(cells, texts=pc.if_else(pc.equal(texts, ""), None, texts))


def _with_points(cells: Cells, rules: Rules) -> Cells:
    """The numbers as they are written in code. Other cells are left such that they are no numbers."""
    texts = pc.replace_substring(cells.texts, "\N{MINUS SIGN}", "-")
    if mark := rules.thousands:
        grouped = replace(cells, texts=texts).matches(rf"[-+]?[1-9]\d{{0,2}}(\x{{{ord(mark):x}}}\d{{3}})+([.,]\d*)?")
        texts = pc.if_else(grouped, pc.replace_substring(texts, mark, ""), texts)
    if rules.decimal_comma:
        texts = pc.replace_substring(pc.replace_substring(texts, ".", "'"), ",", ".")
    return replace(cells, texts=texts)


def _refuse_stray_marks(cells: Cells, pointed: Cells) -> None:
    """The user has said how numbers are written, and some that could be no date are written otherwise."""
    fits = pointed.matches(numbers.NUMBER)
    if (
        pc.any(fits).as_py()
        and cells.all_match(r"[-+]?[\d.,]+")
        and len(odd := cells.texts.filter(pc.invert(fits))) > 0
    ):
        raise cells.refusal(odd[0].as_py(), "which is no number as --decimal-comma and --thousands describe them.")


def _as_declared(written: Cells, type_: pa.DataType, rules: Rules) -> pa.Array:
    if pa.types.is_string(type_) or pa.types.is_binary(type_):
        return written.texts.cast(type_)
    cells = _trimmed(written)
    if not pa.types.is_temporal(type_):
        values = numbers.without_plus(_with_points(cells, rules)).texts
    elif rules.date_format is None or (values := dates.in_form(cells, rules.date_format)) is None:
        values = cells.texts
    if (cast := cast_or_none(values, type_)) is None:
        raise written.refusal(written.texts[first_misfit(values, type_)].as_py(), "which does not fit its --type.")
    return cast


def _refuse_merged_spellings(cells: Cells, values: pa.Array) -> None:
    if pc.count_distinct(values) == pc.count_distinct(cells.texts):
        return
    seen: dict[object, str] = {}
    for value, text in zip(values.to_pylist(), cells.texts.to_pylist(), strict=True):
        if (first := seen.setdefault(value, text)) != text:
            raise cells.refusal(
                first,
                f"and {cells.show(text)}, which are one number but two texts. "
                f"Say which is meant, with --type '{cells.name}=STRING' or --type '{cells.name}=DOUBLE'.",
            )


def _as_label(cells: Cells) -> pa.Array | None:
    """A key that is only shown takes a type only if that spells it the same: 3.10 may be a version."""
    for type_ in (pa.int64(), pa.bool_(), pa.float64()):
        values = cast_or_none(cells.texts, type_)
        if values is not None and values.cast(cells.texts.type).equals(cells.texts):
            return None if "-0" in cells.spellings() else values  # As keys, the two zeros are one.
    return None


def _as_plain_values(cells: Cells, rules: Rules) -> pa.Array | None:
    if not rules.is_value:
        return _as_label(cells)
    if cells.all_match("true|false"):
        return cells.texts.cast(pa.bool_())
    pointed = _with_points(cells, rules)
    if not numbers.are_numbers(pointed):
        if rules.decimal_comma or rules.thousands:
            _refuse_stray_marks(cells, pointed)
        return None
    values = numbers.as_numbers(pointed, rules.is_divided)
    if rules.is_key or rules.is_distinct:
        _refuse_merged_spellings(cells, values)
    return values


def typed(written: Cells, rules: Rules, quoted: bool = False) -> pa.Array:
    """With `quoted`, the file says that the cells are text, which only leaves them the chance of being dates."""
    if rules.declared is not None:
        return _as_declared(written, rules.declared, rules)
    if written.texts.null_count == len(written.texts):
        return written.texts.cast(pa.float64() if rules.is_value else pa.string())
    cells = _trimmed(written)
    values = None
    if cells.texts.null_count < len(cells.texts):
        values = dates.in_form(cells, rules.date_format) if rules.date_format else None
        if values is None and not quoted:
            values = _as_plain_values(cells, rules)
        if values is None:
            values = dates.iso_dates(cells, refuse_doubt=rules.is_value)
        if values is None and rules.date_format:
            dates.refuse_partly_in_form(cells, rules.date_format)
        elif values is None:
            values = dates.numeric_dates(cells, refuse_doubt=rules.is_value)
    return written.texts if values is None else values
