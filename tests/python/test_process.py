"""Threads, exit, fork and garbage. A program that could crash or hang runs in a process of its own."""

import gc
import subprocess
import sys
import weakref

import pytest
from lanefold.table import EnvironmentSettings, ScalarFunction, TableEnvironment
from lanefold.table.expressions import call, col
from lanefold.table.udf import udf

PRELUDE = """
import os, sys, threading, time
from concurrent.futures import ThreadPoolExecutor
import lanefold, pyarrow as pa
from lanefold.table import EnvironmentSettings, TableEnvironment
from lanefold.table.expressions import col
from lanefold.table.udf import udf, udtf

env = TableEnvironment.create(EnvironmentSettings.in_streaming_mode())
long = pa.Table.from_batches([pa.record_batch({"v": range(1 << 16)})] * 20_000)
"""


def printed_by(program):
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", PRELUDE + program]
    done = subprocess.run(command, capture_output=True, text=True, timeout=100, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.splitlines()


def test_threads_that_share_an_environment_get_their_own_functions_and_failures():
    assert printed_by("""
sys.setswitchinterval(1e-6)
numbers = env.from_elements([0], ["v"])

@udf(result_type="INT")
def shared(n):
    if n % 2:
        raise ValueError(n)
    return n

def work(n):
    own = udf(lambda v: v + n, result_type="INT")
    try:
        return next(numbers.select(shared(own(col("v")))).execute().collect())[0]
    except lanefold.Error as error:
        return error.__cause__.args[0]

with ThreadPoolExecutor(8) as pool:
    print(list(pool.map(work, range(600))) == list(range(600)))
""") == ["True"]


@pytest.mark.parametrize(
    "query",
    [
        "table.select(col('v').sin.sum).to_arrow()",
        "table.select(col('v').sin).execute().wait()",
        "all(table.execute().collect())",
        "env.from_arrow(pa.RecordBatchReader.from_batches(long.schema, trickle())).select(col('v').sum).to_arrow()",
        "all(True for _ in table.select(col('v').sin).to_arrow_changelog())",
        "table.select(udf(lambda v: v, result_type='INT')(col('v'))).execute().wait()",
        "table.select(udf(lambda v: time.sleep(0.001), result_type='INT')(col('v'))).execute().wait()",
        "table.select(udf(lambda v: v, result_type='INT', func_type='arrow')(col('v'))).execute().wait()",
        "table.flat_map(udtf(lambda v: (time.sleep(0.001) for _ in 'ab'), result_types='INT')).execute().wait()",
    ],
)
def test_a_daemon_thread_in_a_query_lets_the_program_exit(query):
    assert printed_by(f"""
class SlowToGo:
    def __del__(self, sleep=time.sleep):
        sleep(0.1)

def trickle():
    for batch in long.to_batches():
        time.sleep(0.001)
        yield batch

sys.lingers = SlowToGo()
env.get_config().set("parallelism.default", "2")
table = env.from_arrow(long)
threading.Thread(target=lambda: {query}, daemon=True).start()
time.sleep(0.3)
print(threading.active_count())
""") == ["2"]


def test_a_forked_child_is_refused_its_parents_reader_and_runs_its_own():
    assert printed_by("""
env.get_config().set("parallelism.default", "2")
table = env.from_arrow(long).select(col("v").sin)
reader, unread = table.to_arrow_changelog(), table.to_arrow_changelog()
reader.read_next_batch()
if os.fork() == 0:
    try:
        reader.read_next_batch()
    except lanefold.Error as error:
        print("before a fork" in str(error))
    del reader, unread
    print(table.to_arrow_changelog().read_next_batch().num_rows > 0)
    sys.exit()
print(os.wait()[1], reader.read_next_batch().num_rows > 0)
""") == ["True", "True", "0 True"]


def test_an_environment_that_its_functions_refer_to_is_freed():
    class Keeper(ScalarFunction):
        def __init__(self, *kept):
            self.kept = kept

        def eval(self, value):
            return value

    def use():
        env = TableEnvironment.create(EnvironmentSettings.in_batch_mode())
        table = env.from_elements([1, 2], ["v"])
        env.create_temporary_function("keeper", udf(Keeper(env, table), result_type="INT"))
        closure = udf(lambda v: v + len(env.list_views()), result_type="INT")
        env.create_temporary_view("view", table.select(call("keeper", closure(col("v")))))
        assert next(env.from_path("view").execute().collect())[0] == 2
        return weakref.ref(env)

    env = use()
    gc.collect()
    assert env() is None


def test_an_environment_does_not_keep_the_functions_of_its_past_queries():
    env = TableEnvironment.create(EnvironmentSettings.in_batch_mode())
    function = udf(lambda v: v, result_type="INT")
    assert env.from_elements([1], ["v"]).select(function(col("v"))).to_arrow().num_rows == 1
    function = weakref.ref(function)
    gc.collect()
    assert function() is None


def test_a_large_result_s_memory_goes_back_to_the_system_in_a_parent_and_its_child():
    assert printed_by("""
import numpy as np
def resident():
    return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGESIZE") >> 20
table = env.from_arrow(pa.Table.from_batches([pa.record_batch({"v": np.arange(1 << 20)})] * 80))
table.select(col("v") + 1).to_arrow()
child = os.fork()
result = table.select(col("v") + 2).to_arrow()
held = resident()
del result
deadline = time.monotonic() + 60
while resident() > held - 300 and time.monotonic() < deadline:
    time.sleep(0.2)
print(resident() <= held - 300, flush=True)
os.wait() if child else os._exit(0)
""") == ["True", "True"]
