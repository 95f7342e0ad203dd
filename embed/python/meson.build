python = import('python').find_installation('python3', pure: false)
package_dir = python.get_install_dir() / 'lanefold'

native_sources = files(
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
)
interpreters = [python]
foreach program : get_option('more_pythons')
  interpreters += import('python').find_installation(program, pure: false)
endforeach
native_modules = []
foreach interpreter : interpreters
  native_modules += interpreter.extension_module(
    '_native',
    native_sources,
    # pybind11 names the headers of the Python that it is installed in, so these must come before system headers.
    dependencies: [lanefold_dep, interpreter.dependency().as_system('non-system'), dependency('pybind11', include_type: 'system')],
    link_args: '-Wl,--exclude-libs,ALL',
    override_options: optimized ? ['optimization=2'] : [],
    install: true,
    install_tag: 'python-runtime',
    install_dir: package_dir,
  )
endforeach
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
