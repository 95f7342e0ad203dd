# The last commit as users get it, outside the checkout: from a git URL as a wheel, and from the `meson dist` archive
# as a Meson subproject.
apt_needs git
outside=$(mktemp -d)
trap 'rm -rf "$outside"' EXIT
checkout=$PWD
cd "$outside"

python3 -m venv venv
venv/bin/pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir wheels \
  --config-settings=setup-args=-Doptimization=0 "git+file://$checkout"
venv/bin/pip install --quiet --disable-pip-version-check wheels/*.whl
readelf -d venv/lib/*/site-packages/lanefold/_native*.so >needed.txt
if grep hwy needed.txt; then exit 1; fi
venv/bin/lanefold new mine
venv/bin/lanefold build mine
printf 'k,v\na,3\na,4\n' >rows.csv
venv/bin/lanefold compare rows.csv --by k --call 'mean_square(v)' --plugin mine | grep 'a  *12.5'

cp -r "$checkout/examples" host
meson dist -C "$checkout/build" --allow-dirty --no-tests --formats gztar >/dev/null
mkdir -p host/subprojects/lanefold
tar -xzf "$checkout"/build/meson-dist/lanefold-*.tar.gz --strip-components=1 -C host/subprojects/lanefold
meson setup host/build host -Dbuildtype=plain --force-fallback-for=lanefold >/dev/null
ninja -C host/build -j "$(nproc)" depths precise.so >/dev/null
host/build/depths host/build/precise.so | grep 'total: 180'
echo 'package: 2 passed, 0 failed'
