# Real PyFlink must still print what the Python tests hold lanefold to.
command -v java >/dev/null || apt_needs openjdk-17-jre-headless
python3 -m venv build/pyflink
build/pyflink/bin/pip install --quiet --disable-pip-version-check apache-flink
PATH="$PWD/build/pyflink/bin:$PATH" python3 tests/pyflink/programs.py >build/pyflink/printed.txt
diff tests/pyflink/recorded.txt build/pyflink/printed.txt
echo 'pyflink: 1 passed, 0 failed'
