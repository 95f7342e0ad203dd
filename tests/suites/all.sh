# CI's suites, and then the packages and the other compilers and CPUs.
.ci/run
for suite in package clang conda debug arm; do ./run test $suite; done
