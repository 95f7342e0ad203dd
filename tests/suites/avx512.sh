# The C++ tests on a CPU with AVX-512, which is emulated, at about a hundredth of the speed, if this one lacks it.
build tests/lanefold-tests
if ! grep -q avx512bw /proc/cpuinfo || [ -n "${LANEFOLD_EMULATE:-}" ]; then
  apt_needs bochs bochsbios bochs-term vgabios isolinux syslinux-common xorriso cpio busybox-static bsdutils
fi
python3 tests/suites/on-avx512.py build/tests/lanefold-tests "--source-file=${avx512_files:-*}"
