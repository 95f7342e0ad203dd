"""Arrow's Acero, as one streaming plan."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import acero
from queries import Call, Grouped, Query, Way


def _parts(call: Call, schema: pa.Schema) -> tuple[list[tuple[str, Any]], Any]:
    """Each aggregate with its argument, and the function that joins the results if there are two."""
    names = call.columns or ("p",) * bool(call.percent)  # p is never NULL, so counting it counts rows.
    columns = [pc.field(name) for name in names]
    if call.percent:
        nulls = (pa.scalar(None, schema.field(name).type) for name in names)
        columns = [pc.if_else(pc.field("p") < call.percent, *pair) for pair in zip(columns, nulls, strict=True)]
    match call.function, columns:
        case "weighted_avg", [value, weight]:
            return [("sum", value * weight), ("sum", weight)], pc.divide
        case "range", [high, low]:
            return [("max", high), ("min", low)], pc.subtract
        case "count", []:
            return [("count_all", None)], None
    return [("count_distinct" if call.distinct else call.function, columns[0])], None


def _plan(data: pa.Table, query: Grouped) -> Any:
    keys = {key: pc.field(key) for key in query.keys}
    arguments, results = dict(keys), dict(keys)
    aggregates: list[tuple[Any, ...]] = []
    for call in query.calls:
        parts, join = _parts(call, data.schema)
        outputs = []
        for function, argument in parts:
            name = f"a{len(aggregates)}"
            if argument is not None:
                arguments[name] = argument
            options = pc.VarianceOptions(ddof=1) if function == "stddev" else None
            aggregates.append(([] if argument is None else name, f"hash_{function}", options, name))
            outputs.append(pc.field(name))
        results[f"r{len(results)}"] = join(*outputs) if join else outputs[0]
    where = [("filter", acero.FilterNodeOptions(pc.field("f") < query.percent))] if query.percent else []
    nodes = [
        ("table_source", acero.TableSourceNodeOptions(data)),
        *where,
        ("project", acero.ProjectNodeOptions(list(arguments.values()), list(arguments))),
        ("aggregate", acero.AggregateNodeOptions(aggregates, query.keys)),
        ("project", acero.ProjectNodeOptions(list(results.values()), list(results))),
    ]
    return acero.Declaration.from_sequence([acero.Declaration(*node) for node in nodes])


def _is_offered(call: Call) -> bool:
    return call.function == "count" if call.distinct else call.function not in ("median", "r2")


def ways(data: pa.Table, query: Query, threads: int) -> Iterator[Way]:
    pa.set_cpu_count(threads)
    if isinstance(query, Grouped) and all(map(_is_offered, query.calls)):
        plan = _plan(data, query)
        yield Way(lambda: plan.to_table(use_threads=threads > 1))
