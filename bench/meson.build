benchmark_dep = dependency('benchmark', include_type: 'system')

versions = configure_file(
  input: 'versions.hpp.in',
  output: 'versions.hpp',
  configuration: {
    'lanefold': meson.project_version(),
    'compiler': cpp.get_id() + ' ' + cpp.version(),
    'build': get_option('buildtype'),
    'xsimd': xsimd_dep.version(),
    'highway': dependency('libhwy').version(),
    'benchmark': benchmark_dep.version(),
    'boost': cpp.get_define('BOOST_LIB_VERSION', prefix: '#include <boost/version.hpp>').strip('"').replace('_', '.'),
  },
)

plain_loops = files('plain/dispatch.cpp')
foreach isa, flags : isa_flags
  if isa != 'all'
    entry = 'plain_' + isa
    plain_loops += custom_target(
      input: static_library(entry, 'plain/loops.cpp', cpp_args: [flags, '-DPLAIN_ENTRY=' + entry], build_by_default: false),
      output: entry + '.o',
      command: [isolate, entry, '@INPUT@', '@OUTPUT@', cpp.cmd_array()],
    )
  endif
endforeach
shared_module('plain_changelog', plain_loops, name_prefix: '', dependencies: lanefold_dep, build_by_default: false)

# Nothing in these is timed, and they compile several times faster this way.
harness = static_library(
  'bench_harness',
  'against.cpp',
  'json.cpp',
  'operator_sweep.cpp',
  'sweeps.cpp',
  'table.cpp',
  'through_c.cpp',
  'workloads.cpp',
  versions,
  dependencies: [lanefold_dep, benchmark_dep, dependency('nlohmann_json')],
  override_options: ['optimization=0'],
  build_by_default: false,
)

bench = executable(
  'lanefold-bench',
  'data.cpp',
  'main.cpp',
  'measure.cpp',
  'plain/tables.cpp',
  plain_loops,
  modules['baselines'],
  link_with: harness,
  dependencies: [lanefold_dep, benchmark_dep],
  build_by_default: false,
)
benchmark('lanefold', bench, timeout: 0, verbose: true)
