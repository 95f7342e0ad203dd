verify_include = [operators_include, include_directories('include')]

verify_lib = static_library(
  'lanefold_verify',
  'src/check.cpp',
  'src/compare.cpp',
  'src/difference.cpp',
  'src/properties.cpp',
  'src/samples.cpp',
  'src/trial.cpp',
  include_directories: verify_include,
  override_options: ['optimization=1'],
)
