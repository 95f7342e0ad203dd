import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def run_command(*arguments, cwd=None, **environment):
    command = [sys.executable, "-m", "lanefold", *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, cwd=cwd, env={**os.environ, **environment}, check=False
    )


def refusal(*arguments, **options):
    """The one line with which a command refuses."""
    done = run_command(*arguments, **options)
    assert done.returncode == 2, done.stdout + done.stderr
    assert done.stderr.count("\n") == 1, done.stderr
    return done.stderr.strip()


@pytest.fixture(scope="session")
def pkgconfig_folder():
    """Of the installed library."""
    return next(Path(os.environ["LANEFOLD_STAGE"]).glob("**/lanefold.pc")).parent


@pytest.fixture(scope="session")
def scaffold(tmp_path_factory):
    """A folder from `lanefold new`, built."""
    parent = tmp_path_factory.mktemp("a folder with spaces")
    assert run_command("new", "mine", cwd=parent).returncode == 0
    built = run_command("build", "mine", cwd=parent)
    assert built.returncode == 0, built.stderr
    return parent / "mine"
