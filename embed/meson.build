public_include = [verify_include, include_directories('c/include')]
header_folders = [
  '../kernels/include/lanefold',
  '../accumulators/include/lanefold',
  '../operators/include/lanefold',
  '../verify/include/lanefold',
  'c/include/lanefold',
]

c_lib = static_library(
  'lanefold_c',
  'c/src/kernels.cpp',
  'c/src/operators.cpp',
  'c/src/settings.cpp',
  include_directories: public_include,
  override_options: ['optimization=1'],
)
layers = [c_lib, verify_lib, operators_lib, builtins_lib, accumulators_lib, kernels_lib, row_loops_lib]
system_deps = [text_deps, threads_dep]

lanefold_static = static_library('lanefold', link_whole: layers, dependencies: system_deps, install: true)
lanefold_shared = shared_library(
  'lanefold',
  link_whole: layers,
  dependencies: system_deps,
  link_args: '-Wl,--version-script=' + (meson.current_source_dir() / 'exports.map'),
  link_depends: 'exports.map',
  version: meson.project_version(),
  install: true,
)
lanefold_dep = declare_dependency(include_directories: public_include, link_with: layers, dependencies: system_deps)
meson.override_dependency('lanefold', lanefold_dep)

# A plug-in carries its own copy of what it calls, so it loads into any host, however that is linked.
tools_dir = 'libexec/lanefold'
runtime_lib = static_library(
  'lanefold_runtime',
  link_whole: [accumulators_lib, kernels_lib, row_loops_lib],
  install: true,
  install_dir: tools_dir,
)
install_data(plugin_tools, install_dir: tools_dir, install_tag: 'devel')
foreach folder : header_folders
  install_subdir(folder, install_dir: get_option('includedir'), install_tag: 'devel')
endforeach

# For a project that has lanefold as a subproject: [lanefold_build_plugin, MANIFEST, OUTPUT, lanefold_plugin_flags].
lanefold_build_plugin = [
  'env',
  'CXX=' + ' '.join(cpp.cmd_array()),
  'LANEFOLD_GENERATE=' + generate.full_path(),
  'LANEFOLD_RUNTIME=' + runtime_lib.full_path(),
  plugin_tools[0],
]
lanefold_plugin_depends = [generate, runtime_lib]
lanefold_plugin_flags = []
foreach folder : header_folders
  lanefold_plugin_flags += '-I' + fs.parent(meson.current_source_dir() / folder)
endforeach

import('pkgconfig').generate(
  name: 'lanefold',
  description: 'SIMD execution of user-defined functions over Arrow batches',
  libraries: ['-L${libdir}', '-llanefold'],
  libraries_private: ['-licui18n', '-licuuc', '-lre2', '-lsimdjson', '-lstdc++', '-lm', '-pthread'],
  variables: {'build_plugin': '${prefix}' / tools_dir / 'lanefold-build-plugin'},
)
up_to_prefix = ''
foreach part : get_option('libdir').split('/')
  up_to_prefix += '../'
endforeach
cmake_dir = get_option('libdir') / 'cmake/lanefold'
configure_file(
  input: 'lanefold-config.cmake.in',
  output: 'lanefold-config.cmake',
  configuration: {'up_to_prefix': up_to_prefix, 'includedir': get_option('includedir')},
  format: 'cmake@',
  install_dir: cmake_dir,
  install_tag: 'devel',
)

if with_python
  subdir('python')
endif

host_include = [public_include, include_directories('.')]
sql_values = static_library('lanefold_sql', 'sql/values.cpp', include_directories: host_include, build_by_default: false)
if get_option('duckdb').enabled() or get_option('flink').enabled()
  hosts_dir = with_python ? package_dir / 'hosts' : get_option('libdir') / 'lanefold'
  host_options = {
    'include_directories': host_include,
    'link_with': sql_values,
    'dependencies': lanefold_dep,
    'gnu_symbol_visibility': 'hidden',
    'link_args': '-Wl,--exclude-libs,ALL',
    'override_options': get_option('optimization') == '3' ? ['optimization=2'] : [],
  }
endif
foreach host : ['duckdb', 'flink']
  if get_option(host).enabled()
    subdir(host)
  endif
endforeach
