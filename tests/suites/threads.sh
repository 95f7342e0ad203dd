# The threads' tests under ThreadSanitizer.
[ -f build/tsan/build.ninja ] || meson setup build/tsan -Db_sanitize=thread -Doptimization=0 -Dpython=disabled -Dbenchmarks=disabled
ninja -C build/tsan -j "$(nproc)" tests/lanefold-thread-tests
# The sanitizer needs the address layout that it was built for.
setarch "$(uname -m)" -R build/tsan/tests/lanefold-thread-tests
