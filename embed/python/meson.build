python = import('python').find_installation('python3', pure: false)
package_dir = python.get_install_dir() / 'lanefold'

python_deps = [lanefold_dep, python.dependency(include_type: 'system'), dependency('pybind11', include_type: 'system')]

native_module = python.extension_module(
  '_native',
  'native/aggregate_functions.cpp',
  'native/catalog.cpp',
  'native/columns.cpp',
  'native/from_python.cpp',
  'native/gil.cpp',
  'native/lowering.cpp',
  'native/module.cpp',
  'native/plans.cpp',
  'native/scalars.cpp',
  'native/stateless_functions.cpp',
  'native/streams.cpp',
  'native/to_python.cpp',
  'native/tools.cpp',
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
