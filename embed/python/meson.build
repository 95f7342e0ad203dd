python = import('python').find_installation('python3', pure: false)
package_dir = python.get_install_dir() / 'lanefold'

python_deps = [lanefold_dep, python.dependency(include_type: 'system'), dependency('pybind11', include_type: 'system')]

# These only set calls up, and compile several times faster this way.
bindings = static_library(
  'lanefold_bindings',
  'native/catalog.cpp',
  'native/plans.cpp',
  'native/streams.cpp',
  'native/tools.cpp',
  dependencies: python_deps,
  gnu_symbol_visibility: 'hidden',
  override_options: optimized ? ['optimization=g'] : [],
)

native_module = python.extension_module(
  '_native',
  'native/aggregate_functions.cpp',
  'native/columns.cpp',
  'native/from_python.cpp',
  'native/gil.cpp',
  'native/module.cpp',
  'native/scalars.cpp',
  'native/stateless_functions.cpp',
  'native/to_python.cpp',
  link_with: bindings,
  dependencies: python_deps,
  link_args: '-Wl,--exclude-libs,ALL',
  override_options: optimized ? ['optimization=2'] : [],
  install: true,
  install_tag: 'python-runtime',
  subdir: 'lanefold',
)
install_subdir(
  'lanefold',
  install_dir: python.get_install_dir(),
  install_tag: 'python-runtime',
  exclude_directories: ['__pycache__', 'cli/__pycache__', 'common/__pycache__', 'table/__pycache__'],
)

# `lanefold build` needs the same headers and tools as an installed library has, in the same layout.
foreach folder : header_folders
  install_subdir('..' / folder, install_dir: package_dir / 'sdk/include', install_tag: 'python-runtime')
endforeach
install_data(plugin_tools, install_dir: package_dir / 'sdk' / tools_dir, install_tag: 'python-runtime')
packaged_tools = custom_target(
  input: [generate, runtime_lib],
  output: ['lanefold-generate', 'liblanefold_runtime.a'],
  command: ['cp', '@INPUT@', '@OUTDIR@'],
  install: true,
  install_dir: package_dir / 'sdk' / tools_dir,
  install_tag: 'python-runtime',
)
