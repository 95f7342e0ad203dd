# The jar on MiniClusters and from PyFlink. Real PyFlink must also still print what the Python tests hold lanefold to.
enable flink
# PyFlink has no build for a Python later than 3.13.
needs_micromamba
[ -d build/pyflink ] || micromamba create --quiet --yes --prefix "$PWD/build/pyflink" --channel conda-forge python=3.13 pip
meson configure build "-Dmore_pythons=$PWD/build/pyflink/bin/python3" >/dev/null
build/pyflink/bin/pip install --quiet --disable-pip-version-check apache-flink pytest &
installing=$!
build all tests/test_functions.so
maven test >build/maven.log 2>&1 || { cat build/maven.log && exit 1; }
sed -n 's/^\[INFO\] Tests run: \([0-9]*\), Failures: 0, Errors: 0, Skipped: 0$/java: \1 passed, 0 failed/p' build/maven.log

wait $installing
PATH="$PWD/build/pyflink/bin:$PATH"
embed/python/installed build python3 -m pytest -q -p no:cacheprovider tests/flink
python3 tests/pyflink/programs.py >build/pyflink/printed.txt
diff tests/pyflink/recorded.txt build/pyflink/printed.txt
echo 'pyflink: 1 passed, 0 failed'
