# On an emulated CPU without AVX, a wide instruction that leaks into common code is a crash.
apt_needs qemu-user
build tests/lanefold-tests
emulated qemu-x86_64 -cpu Nehalem build/tests/lanefold-tests
