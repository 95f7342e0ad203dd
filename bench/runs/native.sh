# lanefold against its own row engine.
build bench/lanefold-bench
case "$record $*" in
  no*) build/bench/lanefold-bench "$@" ;;
  *--sweep*) build/bench/lanefold-bench "$@" --json build/results/sweeps.json ;;
  *--operators*) build/bench/lanefold-bench "$@" --json build/results/operators.json ;;
  *)
    pip_needs pandas pyarrow
    build
    build/bench/lanefold-bench "$@" --json build/results/native.json
    embed/python/installed build python3 bench/python_interface.py build/results/python.json
    ;;
esac
