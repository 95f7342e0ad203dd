# Formatting, lints and types.
apt_needs git clang-format-16 clang-tidy-16
pip_needs ruff mypy matplotlib duckdb pyarrow
git ls-files '*.[ch]pp' '*.[ch]' | grep -v /templates/ | xargs clang-format-16 --dry-run --Werror
ruff format --no-cache --check .
ruff check --no-cache .
mypy --cache-dir build/mypy
python3 tests/suites/tidy.py build clang-tidy-16
