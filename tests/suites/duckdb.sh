# The extension in the current DuckDB, and in the last one whose aggregates crash.
pip_needs -r tests/requirements.txt
enable duckdb
needs_older_python
older_pip_needs --only-binary duckdb 'duckdb<2' pyarrow
build all tests/test_functions.so
LANEFOLD_TEST_PLUGIN=$PWD/build/tests/test_functions.so LANEFOLD_PYTHON_OF_OLD_DUCKDB=$older_python \
  embed/python/installed build python3 -m pytest -q -p no:cacheprovider tests/duckdb
