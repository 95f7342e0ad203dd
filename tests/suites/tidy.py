"""tidy.py BUILD_DIR CLANG_TIDY [FLAG...]: runs clang-tidy on all our C and C++.

Most of clang-tidy's time goes to the standard library's headers, so each folder's sources are checked as one unit.
"""

import json
import os
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).parents[2].resolve()
build, tidy = Path(sys.argv[1]).resolve(), sys.argv[2]

# The generated sources are what instantiates the kernels' templates.
GENERATED = ["codegen/test_functions.cpp", "codegen/test_functions_lanes.cpp", "codegen/baselines.cpp"]
subprocess.run(["ninja", "-C", build, *GENERATED, "embed/duckdb/duckdb.h"], check=True, stdout=subprocess.DEVNULL)

flags = [
    *sys.argv[3:],
    "-DLANEFOLD_ISA=avx2",
    "-mavx2",
    "-mfma",
    "-mbmi",
    "-mbmi2",
    "-Wall",
    "-Wextra",
    "-Wno-missing-field-initializers",
    f"-I{ROOT}/codegen",  # For the fuzzers, which this build leaves out.
]
for entry in json.loads((build / "compile_commands.json").read_text()):
    wanted = (
        word
        for word in shlex.split(entry["command"])
        if word.startswith(("-I", "-isystem", "-DHWY", "-DLANEFOLD_TESTS"))
    )
    flags += [word for word in wanted if word not in flags]

listed = subprocess.run(
    ["git", "ls-files", "*.cpp", "*.c", "*.hpp"], cwd=ROOT, check=True, capture_output=True, text=True
).stdout.split()
units = defaultdict(list)
for name in listed:
    path = Path(name)
    alone = path.parts[0] == "examples" or path.stem == "main"
    if "templates" not in path.parts and (path.suffix != ".hpp" or "builtins" in path.parts or alone):
        units[
            path.stem + path.suffix + path.parts[0]
            if alone
            else "_".join(path.parts[: 2 if path.parts[0] == "embed" else 1])
        ].append(ROOT / path)
units.update({Path(name).stem: [build / name] for name in GENERATED})


def check(name):
    is_c = units[name][0].suffix == ".c"
    unit = build / f"tidy_{name}.{'c' if is_c else 'cpp'}"
    unit.write_text("".join(f'#include "{path}"  // NOLINT(bugprone-suspicious-include)\n' for path in units[name]))
    command = [
        tidy,
        "--quiet",
        f"--config-file={ROOT}/.clang-tidy",
        unit,
        "--",
        "-std=c23" if is_c else "-std=c++23",
        *flags,
    ]
    done = subprocess.run(command, cwd=build, check=False, capture_output=True, text=True)
    print(done.stdout + (done.stderr if done.returncode else ""), end="", flush=True)
    return done.returncode == 0


with ThreadPoolExecutor(os.cpu_count()) as pool:
    results = list(pool.map(check, sorted(units, key=lambda name: -len(units[name]))))
print(f"tidy: {sum(results)} passed, {results.count(False)} failed")
sys.exit(0 if all(results) else 1)
