# Built by Clang with AddressSanitizer and UBSan: the C++ tests, the Table API's, and a run of each fuzzer.
apt_needs clang-22 libclang-rt-22-dev
pip_needs -r tests/requirements.txt
ignored=$PWD/tests/suites/uninstrumented.txt
[ -f build/asan/build.ninja ] || CXX="clang++-22 $(clang_flags)" meson setup build/asan -Db_sanitize=address,undefined -Db_lundef=false \
  -Doptimization=0 -Db_ndebug=false -Dbenchmarks=disabled -Dfuzzers=enabled \
  -Dcpp_args="['-Qunused-arguments', '-fsanitize-ignorelist=$ignored', '-fsanitize-coverage-ignorelist=$ignored']"
ninja -C build/asan -j "$(nproc)" all tests/lanefold-tests tests/lanefold-fuzz
export UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1
# The sanitizer needs the address layout that it was built for.
fixed() { setarch "$(uname -m)" -R "$@"; }
fixed meson test -C build/asan --no-rebuild --suite cpp --print-errorlogs --timeout-multiplier 3
grep -m 1 '^ISAs run' build/asan/meson-logs/testlog.txt
grep '^\[doctest\] test cases' build/asan/meson-logs/testlog.txt

# Python itself never frees all that it has.
runtime="$(clang++-22 -print-file-name="libclang_rt.asan-$(uname -m).so") $(g++ -print-file-name=libstdc++.so)"
fixed embed/python/installed build/asan env LD_PRELOAD="$runtime" ASAN_OPTIONS=detect_leaks=0 \
  python3 -m pytest -q -p no:cacheprovider tests/python/test_table_api.py

# With this many features, the entropic schedule would take nine tenths of the time.
for target in state manifest call schema array; do
  fixed build/asan/tests/lanefold-fuzz "build/corpus/$target" -max_total_time="${LANEFOLD_FUZZ_SECONDS:-5}" -seed=1 \
    -entropic=0 -len_control=0 -timeout=20 -artifact_prefix="build/corpus/$target/" 2>build/fuzz.log || { tail -60 build/fuzz.log && exit 1; }
done
echo 'fuzz: 5 passed, 0 failed'
