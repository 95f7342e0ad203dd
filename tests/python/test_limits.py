"""Past each limit in docs/semantics.md comes a quick refusal, in a process that may use little memory and time."""

import subprocess
import sys

import pytest

PRELUDE = """
import datetime, mmap, resource
import pyarrow as pa, lanefold
from lanefold.table import EnvironmentSettings, TableEnvironment
from lanefold.table.expressions import call, col, lit
from lanefold.table.window import Slide

def table(**columns):
    return TableEnvironment.create(EnvironmentSettings.in_batch_mode()).from_arrow(pa.table(columns))

def huge_text(size):
    zeros = pa.py_buffer(mmap.mmap(-1, size, prot=mmap.PROT_READ, flags=mmap.MAP_PRIVATE))
    return pa.Array.from_buffers(pa.large_string(), 1, [None, pa.array([0, size]).buffers()[1], zeros])

def nested(depth):
    return pa.int8() if depth == 0 else pa.list_(nested(depth - 1))

resource.setrlimit(resource.RLIMIT_DATA, (3 << 29, 3 << 29))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
"""
ONE = "pa.table({'v': [1]})"


def run_capped(code):
    return subprocess.run([sys.executable, "-c", PRELUDE + code], capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("code", "limit"),
    [
        (f"lanefold.compare({ONE}, '(' * 10**6 + 'v')", "limit of 500"),
        (f"lanefold.compare({ONE}, 'v' + ' + 1' * 10**6)", "limit of 500"),
        ("table(v=pa.nulls(1, nested(65)))", "limit of 64"),
        ("table(**{f'c{i}': [1] for i in range(20_001)}).select(col('c0'))", "limit of 20000"),
        (f"lanefold.compare({ONE}, 'top_n(v, 2000000000)')", "from 1 to 10000"),
        ("table(s=huge_text(2**31 + 1)).select(call('upper', col('s'))).to_arrow()", "limit of 2 GiB"),
        ("table(s=huge_text(2**31 + 1)).select(call('concat', col('s'), 'x')).to_arrow()", "limit of 2 GiB"),
        ("table(s=huge_text(2**31 + 1)).to_arrow()", "limit of 2 GiB"),
        (
            "table(t=[datetime.datetime(2024, 1, 1)])"
            ".window(Slide.over(lit(1000).days).every(lit(1).millis).on(col('t')).alias('w'))"
            ".group_by(col('w')).select(call('count'))",
            "1000000 windows for each row",
        ),
    ],
)
def test_past_a_limit_comes_a_quick_refusal(code, limit):
    done = run_capped(code)
    assert done.returncode == 1
    assert limit in done.stderr.splitlines()[-1], done.stderr


def test_what_is_within_the_limits_runs_under_the_same_caps():
    done = run_capped(f"""
print(lanefold.compare({ONE}, 'v' + ' + 1' * 490).result.column(0)[0])
print(table(**{{f'c{{i}}': [i] for i in range(20_000)}}).where(col('c7') == 7).to_arrow().shape)
print(table(v=range(10**5)).flat_aggregate(call('top_n', -col('v'), 10_000)).select(col('rank')).to_arrow().num_rows)
print(table(s=huge_text(2**30)).select(call('substring', col('s'), 2, 3)).to_arrow().column(0)[0].as_py() == 3 * chr(0))
""")
    assert done.stdout.splitlines() == ["491", "(1, 20000)", "10000", "True"], done.stderr


def test_a_column_of_more_than_2_gib_comes_out_in_batches():
    done = run_capped("""
offsets = pa.array(range(0, 2**31 + 2**20, 2**12)).buffers()[1]
texts = pa.Array.from_buffers(pa.large_string(), 2**19 + 255, [None, offsets, huge_text(2**31 + 2**20).buffers()[2]])
print(sum(batch.num_rows for batch in table(s=texts).select(col('s')).to_arrow_changelog()))
""")
    assert done.stdout == f"{2**19 + 255}\n", done.stderr
