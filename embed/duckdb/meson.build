duckdb_headers = custom_target(
  output: ['duckdb.h', 'duckdb_extension.h'],
  command: [find_program('fetch-headers'), '@OUTDIR@'],
)

duckdb_module = shared_module(
  'lanefold_duckdb',
  'aggregates.cpp',
  'extension.cpp',
  'offers.cpp',
  'scalars.cpp',
  'source.cpp',
  'types.cpp',
  'variant.cpp',
  'vectors.cpp',
  duckdb_headers,
  implicit_include_directories: false,
  cpp_args: '-isystem' + meson.current_build_dir(),
  kwargs: host_options,
)

custom_target(
  input: duckdb_module,
  output: 'lanefold.duckdb_extension',
  command: [
    find_program('add-footer'),
    '@INPUT@',
    '@OUTPUT@',
    {'x86_64': 'linux_amd64', 'aarch64': 'linux_arm64'}[host_machine.cpu_family()],
    meson.project_version(),
  ],
  install: true,
  install_dir: hosts_dir,
  install_tag: 'python-runtime',
)
