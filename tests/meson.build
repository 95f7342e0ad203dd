suites = {
  'kernels': ['kernels/arrow_test.cpp', 'kernels/builtins_test.cpp', 'kernels/math_test.cpp'],
  'accumulators': ['accumulators/exactness_test.cpp', 'accumulators/leaders_test.cpp'],
  'operators': [
    'operators/aggregation_test.cpp',
    'operators/functions_test.cpp',
    'operators/state_test.cpp',
    'operators/threads_test.cpp',
    'operators/windows_test.cpp',
  ],
  'verify': ['verify/check_test.cpp'],
  'conformance': ['conformance/flink_test.cpp', 'conformance/pitfalls_test.cpp'],
}
test_sources = []
foreach suite, sources : suites
  test_sources += sources
endforeach

unit_tests = executable(
  'lanefold-tests',
  'main.cpp',
  'support/model.cpp',
  'support/support.cpp',
  test_sources,
  modules['test_functions'],
  include_directories: manifest_includes['test_functions'],
  cpp_args: '-DLANEFOLD_TESTS="@0@"'.format(meson.current_source_dir()),
  dependencies: [lanefold_dep, boost_dep, dependency('doctest'), dependency('nlohmann_json')],
  override_options: ['optimization=g'],
  build_by_default: false,
)
foreach suite, sources : suites
  test(suite, unit_tests, args: '--source-file=*tests/@0@/*'.format(suite), suite: 'cpp', timeout: 1200)
endforeach

if with_python
  test(
    'python',
    find_program('python/run'),
    args: [python.full_path(), meson.project_build_root(), find_program('meson').full_path()],
    depends: [native_module, packaged_tools, lanefold_shared, lanefold_static],
    suite: 'python',
    timeout: 1800,
    priority: 1,
  )
endif
