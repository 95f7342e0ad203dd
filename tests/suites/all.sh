# CI's suites, and then the sanitizers, the packages and the other compilers and CPUs.
.ci/run
for suite in sanitize avx512 threads package clang conda debug arm; do ./run test $suite; done
