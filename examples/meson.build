# A project of its own, against an installed lanefold or, failing that, subprojects/lanefold.
project('lanefold-examples', 'c', 'cpp', default_options: ['cpp_std=c++23', 'c_std=c23'])

lanefold = dependency('lanefold', fallback: 'lanefold')
foreach name : ['kernel', 'accumulator', 'operator']
  executable(name, 'cpp' / name + '.cpp', dependencies: lanefold)
endforeach
executable('depths', 'c/depths.c', dependencies: lanefold)

if lanefold.type_name() == 'internal'
  own = subproject('lanefold')
  build_plugin = own.get_variable('lanefold_build_plugin')
  plugin_flags = own.get_variable('lanefold_plugin_flags')
  plugin_depends = own.get_variable('lanefold_plugin_depends')
else
  build_plugin = find_program(lanefold.get_variable('build_plugin'))
  plugin_flags = []
  plugin_depends = []
endif
custom_target(
  input: 'precise/precise.toml',
  output: 'precise.so',
  depfile: 'precise.so.d',
  command: [build_plugin, '@INPUT@', '@OUTPUT@', plugin_flags],
  depends: plugin_depends,
  build_by_default: true,
)
