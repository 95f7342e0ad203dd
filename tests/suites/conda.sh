# The C++ tests, with conda-forge's newest compiler and libraries.
needs_micromamba
[ -d build/conda-environment ] || micromamba create --quiet --yes --prefix "$PWD/build/conda-environment" --file environment.yml
in_conda() { micromamba run --prefix "$PWD/build/conda-environment" "$@"; }
[ -f build/conda/build.ninja ] || in_conda meson setup build/conda -Dpython=disabled ${LANEFOLD_SETUP_OPTIONS:-}
in_conda ninja -C build/conda -j "$(nproc)" all tests/lanefold-tests
build/conda/tests/lanefold-tests
