project(
  'lanefold',
  'cpp',
  version: '0.1.0',
  meson_version: '>=1.0',
  default_options: ['cpp_std=c++20', 'buildtype=release', 'b_ndebug=if-release', 'warning_level=2'],
)

fs = import('fs')
cpp = meson.get_compiler('cpp')

isa_flags = {}
foreach line : fs.read('codegen/isas.txt').strip().split('\n')
  words = line.split()
  if words[0] in ['any', host_machine.cpu_family()]
    isa_flags += {words[1]: line.split(words[0] + ' ' + words[1])[1].split()}
  endif
endforeach

warning_flags = ['-Wshadow', '-Wno-missing-field-initializers']
if cpp.get_id() == 'gcc'
  # These misfire inside libstdc++'s strings and Boost's integers.
  warning_flags += ['-Wno-psabi', '-Wno-restrict', '-Wno-array-bounds', '-Wno-stringop-overflow']
endif
add_project_arguments(isa_flags['all'], warning_flags, language: 'cpp')
add_project_arguments(warning_flags, language: 'cpp', native: true)

xsimd_dep = dependency('xsimd', include_type: 'system')
highway_dep = dependency('libhwy', include_type: 'system')
boost_dep = dependency('boost', include_type: 'system')
icu_dep = dependency('icu-uc', include_type: 'system')
threads_dep = dependency('threads')
cpp.has_header('tsl/robin_map.h', required: true)
cpp.has_header('xxhash.h', required: true)

subdir('kernels')
subdir('accumulators')
subdir('codegen')
subdir('operators')
subdir('verify')

parts = [verify_lib, operators_lib, builtins_lib, accumulators_lib, kernels_lib]
lanefold_dep = declare_dependency(
  include_directories: verify_include,
  link_with: parts,
  dependencies: [icu_dep, threads_dep],
)
