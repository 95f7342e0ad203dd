# CI's suites, and then the other compilers and CPUs.
.ci/run
for suite in clang conda debug arm; do ./run test $suite; done
