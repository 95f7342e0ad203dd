# The jar on MiniClusters and from PyFlink. Real PyFlink must also still print what the Python tests hold lanefold to.
enable flink
needs_older_python
older_pip_needs apache-flink pytest &
installing=$!
build all tests/test_functions.so
maven test >build/maven.log 2>&1 || { cat build/maven.log && exit 1; }
sed -n 's/^\[INFO\] Tests run: \([0-9]*\), Failures: 0, Errors: 0, Skipped: 0$/java: \1 passed, 0 failed/p' build/maven.log

wait $installing
PATH="$(dirname "$older_python"):$PATH"
embed/python/installed build python3 -m pytest -q -p no:cacheprovider tests/flink
python3 tests/pyflink/programs.py >build/pyflink-printed.txt
diff tests/pyflink/recorded.txt build/pyflink-printed.txt
echo 'pyflink: 1 passed, 0 failed'
