"""Runs in a PyFlink environment."""

import ast
import math
import os
import re
import signal
import socket
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path

import lanefold.flink
import pyflink

EXAMPLE = Path(__file__).parents[2] / "examples/flink/orders.py"
SCRIPTS = Path(pyflink.__file__).parent / "bin"


def check_printed(text):
    table = Counter()
    for sign, values in re.findall(r"([+-])[IUD](\[.*?\])", text):
        table[tuple(ast.literal_eval(values))] += int(sign + "1")

    def mean_km(ids):
        return round(sum(6371 * math.radians(i) * i for i in ids) / sum(ids))

    means = [(0, mean_km(range(2, 91, 2))), (1, mean_km(range(1, 91, 2)))]
    assert table == Counter([*means, (0, 90, 1), (0, 88, 2), (1, 89, 1), (1, 87, 2)])


def output_of(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@contextmanager
def running(script, options, log):
    command = ["bash", SCRIPTS / script, "start-foreground", *options]
    with log.open("w") as out, subprocess.Popen(command, stdout=out, stderr=out, start_new_session=True) as process:
        try:
            yield
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def test_the_example_goes_from_datagen_to_print():
    check_printed(output_of(sys.executable, EXAMPLE))


def test_the_example_runs_when_submitted_to_a_cluster(tmp_path, monkeypatch):
    for name in ("FLINK_LOG_DIR", "FLINK_PID_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        rest, rpc = first.getsockname()[1], second.getsockname()[1]
    settings = {
        "rest.bind-address": "localhost",
        "rest.port": rest,
        "jobmanager.rpc.port": rpc,
        "taskmanager.numberOfTaskSlots": 2,
        "cluster.registration.error-delay": "500ms",
        "io.tmp.dirs": tmp_path,
    }
    options = [word for name, value in settings.items() for word in ("-D", f"{name}={value}")]
    jobs, tasks = tmp_path / "jobs.txt", tmp_path / "tasks.txt"
    with ExitStack() as cluster:
        cluster.enter_context(running("jobmanager.sh", options, jobs))
        cluster.enter_context(running("taskmanager.sh", options, tasks))
        deadline = time.monotonic() + 120
        while "Successful registration at resource manager" not in tasks.read_text():
            assert time.monotonic() < deadline, jobs.read_text() + tasks.read_text()
            time.sleep(0.2)
        output_of("bash", SCRIPTS / "flink", "run", f"-Drest.port={rest}", "-py", EXAMPLE, "-j", lanefold.flink.jar())
    check_printed(tasks.read_text())
