# Without inlining, each ISA's object has its own copy of every helper, and the wrong one crashes a CPU without AVX.
apt_needs qemu-user
build_variant debug -Doptimization=0 -Db_ndebug=false
emulated qemu-x86_64 -cpu Nehalem build/debug/tests/lanefold-tests
