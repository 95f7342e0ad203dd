# The C++ tests on an emulated AArch64. Its libraries are unpacked under build/, so the system gains no architecture.
# Debian's cross GCC is too old, so Clang compiles, with that GCC's libraries.
apt_needs clang-22 g++-aarch64-linux-gnu qemu-user
root=$PWD/build/arm-root
if [ ! -f "$root/cross.ini" ]; then
  mkdir -p "$root/lists/partial"
  for step in update 'download libicu-dev libicu72 libre2-dev libre2-9 libsimdjson-dev libsimdjson14 libhwy-dev libxsimd-dev'; do
    (cd "$root" && apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)" \
      -o Dir::State::Lists="$root/lists" -o Dir::State::Status=/dev/null -o Dir::Cache="$root" $step)
  done
  for package in "$root"/*.deb; do dpkg-deb --extract "$package" "$root"; done
  cat >"$root/cross.ini" <<END
[binaries]
cpp = ['clang++-22', '--target=aarch64-linux-gnu']
ar = 'aarch64-linux-gnu-ar'
pkg-config = 'pkg-config'
[properties]
sys_root = '$root'
pkg_config_libdir = ['$root/usr/lib/aarch64-linux-gnu/pkgconfig', '/usr/lib/pkgconfig', '/usr/share/pkgconfig']
needs_exe_wrapper = true
[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'armv8'
endian = 'little'
END
fi
build_variant arm --cross-file "$root/cross.ini"
emulated qemu-aarch64 -L /usr/aarch64-linux-gnu -E LD_LIBRARY_PATH="$root/usr/lib/aarch64-linux-gnu" build/arm/tests/lanefold-tests
