# Formatting, lints and types.
apt_needs git clang-format-22 clang-tidy-22
pip_needs ruff mypy matplotlib duckdb polars pyarrow
enable duckdb
enable flink
git ls-files '*.[ch]pp' '*.[ch]' | grep -v /templates/ | xargs clang-format-22 --dry-run --Werror
ruff format --no-cache --check .
ruff check --no-cache .
mypy --cache-dir build/mypy
python3 tests/suites/tidy.py build clang-tidy-22 "$(clang_flags)"

maven --quiet dependency:copy -Dartifact=com.google.googlejavaformat:google-java-format:2.0.0:jar:all-deps -DoutputDirectory="$PWD/build"
git ls-files '*.java' | xargs java -jar build/google-java-format-2.0.0-all-deps.jar --dry-run --set-exit-if-changed
maven --quiet checkstyle:check
