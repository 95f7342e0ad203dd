project(
  'lanefold',
  'cpp',
  version: '0.1.0',
  meson_version: '>=1.13',
  default_options: ['cpp_std=c++23', 'buildtype=release', 'b_ndebug=if-release', 'warning_level=2'],
)

fs = import('fs')
cpp = meson.get_compiler('cpp')
if cpp.version().version_compare(cpp.get_id() == 'gcc' ? '<16' : '<22')
  error('lanefold needs GCC 16 or Clang 22, and found', cpp.get_id(), cpp.version())
endif

on_its_own = not meson.is_subproject()
with_python = get_option('python').disable_auto_if(not on_its_own or meson.is_cross_build()).allowed()
with_tests = get_option('tests').disable_auto_if(not on_its_own).allowed()
with_benchmarks = get_option('benchmarks').disable_auto_if(not on_its_own).allowed()
optimized = get_option('optimization') != '0'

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
add_project_arguments(isa_flags['all'], warning_flags, '-fno-semantic-interposition', language: 'cpp')
add_project_arguments(warning_flags, language: 'cpp', native: true)
if get_option('fuzzers').enabled()
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'cpp')
endif

xsimd_dep = dependency('xsimd', include_type: 'system')
# Highway is used through its headers alone, so nothing needs its library at run time.
highway_dep = dependency('libhwy', include_type: 'system').partial_dependency(compile_args: true, includes: true)
text_deps = []
foreach name : ['icu-uc', 'icu-i18n', 're2', 'simdjson']
  text_deps += dependency(name, include_type: 'system')
endforeach
threads_dep = dependency('threads')
# Meson's own search for Boost prefers the system's to an active environment's.
cpp.has_header('boost/version.hpp', required: true)
cpp.has_header('tsl/robin_map.h', required: true)
cpp.has_header('xxhash.h', required: true)

subdir('kernels')
subdir('accumulators')
builtin_names = manifests.keys()

# The generator's step comes before the libraries are whole, so it must know of these manifests already.
manifest_includes = {'lanefold_keys': include_directories('operators/src')}
isa_sources = {
  'lanefold_rows': files('kernels/src/row_lanes.cpp'),
  'lanefold_keys': files('operators/src/groups/key_lanes.cpp'),
}
if with_tests
  isa_sources += {'test_primitives': files('tests/kernels/primitives_lanes.cpp')}
  manifests += {'test_functions': files('tests/functions/functions.toml')}
  manifest_includes += {'test_functions': include_directories('tests/functions')}
endif
if with_benchmarks
  manifests += {'baselines': files('bench/baselines.toml')}
  manifest_includes += {'baselines': include_directories('bench')}
endif
subdir('codegen')
subdir('operators')
subdir('verify')
subdir('embed')
if with_tests
  subdir('tests')
endif
if with_benchmarks
  subdir('bench')
endif
