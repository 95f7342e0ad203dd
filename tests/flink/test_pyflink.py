"""Runs in a PyFlink environment."""

import ast
import math
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path


def test_the_example_goes_from_datagen_to_print():
    example = Path(__file__).parents[2] / "examples/flink/orders.py"
    done = subprocess.run([sys.executable, example], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    table = Counter()
    for sign, values in re.findall(r"([+-])[IUD](\[.*?\])", done.stdout):
        table[tuple(ast.literal_eval(values))] += int(sign + "1")

    def mean_km(ids):
        return round(sum(6371 * math.radians(i) * i for i in ids) / sum(ids))

    means = [(0, mean_km(range(2, 91, 2))), (1, mean_km(range(1, 91, 2)))]
    assert table == Counter([*means, (0, 90, 1), (0, 88, 2), (1, 89, 1), (1, 87, 2)])
