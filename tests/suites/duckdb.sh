# The extension in the current DuckDB, and in the last one whose aggregates crash.
pip_needs -r tests/requirements.txt
[ -d build/old-duckdb ] || pip_needs --target build/old-duckdb 'duckdb<2'
enable duckdb
build all tests/test_functions.so
LANEFOLD_TEST_PLUGIN=$PWD/build/tests/test_functions.so LANEFOLD_OLD_DUCKDB=$PWD/build/old-duckdb \
  embed/python/installed build python3 -m pytest -q -p no:cacheprovider tests/duckdb
