suites = {
  'kernels': ['kernels/arrow_test.cpp', 'kernels/builtins_test.cpp', 'kernels/math_test.cpp'],
  'accumulators': ['accumulators/exactness_test.cpp', 'accumulators/leaders_test.cpp'],
  'operators': [
    'operators/aggregation_test.cpp',
    'operators/format_test.cpp',
    'operators/functions_test.cpp',
    'operators/state_test.cpp',
    'operators/threads_test.cpp',
    'operators/windows_test.cpp',
  ],
  'embed': ['embed/c_test.cpp'],
  'verify': ['verify/check_test.cpp'],
  'conformance': ['conformance/flink_test.cpp', 'conformance/pitfalls_test.cpp'],
}
test_sources = []
foreach suite, sources : suites
  test_sources += sources
endforeach

test_options = {
  'include_directories': manifest_includes['test_functions'],
  'cpp_args': '-DLANEFOLD_TESTS="@0@"'.format(meson.current_source_dir()),
  'dependencies': [lanefold_dep, boost_dep, dependency('doctest'), dependency('nlohmann_json')],
  'override_options': get_option('optimization') == '0' ? [] : ['optimization=g'],
  'build_by_default': false,
}
support = ['main.cpp', 'support/model.cpp', 'support/support.cpp', modules['test_functions']]
unit_tests = executable('lanefold-tests', support, test_sources, kwargs: test_options)
# All that a build for ThreadSanitizer needs.
executable('lanefold-thread-tests', support, 'operators/threads_test.cpp', kwargs: test_options)

# For the hosts' tests.
shared_module(
  'test_functions',
  'functions/plugin.cpp',
  modules['test_functions'],
  name_prefix: '',
  gnu_symbol_visibility: 'hidden',
  link_args: '-Wl,--exclude-libs,ALL',
  kwargs: test_options,
)

foreach suite, sources : suites
  test(suite, unit_tests, args: '--source-file=*tests/@0@/*'.format(suite), suite: 'cpp', timeout: 1200)
endforeach

if with_python
  test(
    'python',
    find_program('../embed/python/installed'),
    args: [meson.project_build_root(), python.full_path(), '-m', 'pytest', '-q', '-p', 'no:cacheprovider', meson.current_source_dir() / 'python'],
    depends: [native_module, packaged_tools, lanefold_shared, lanefold_static],
    suite: 'python',
    timeout: 1800,
    priority: 1,
  )
endif
