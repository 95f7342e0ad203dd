suites = {
  'kernels': [
    'kernels/arrow_test.cpp',
    'kernels/builtins_test.cpp',
    'kernels/math_test.cpp',
    'kernels/mixed_lanes_test.cpp',
    'kernels/primitives_test.cpp',
    'kernels/row_loops_test.cpp',
    'kernels/spare_memory_test.cpp',
    'kernels/times_test.cpp',
    'kernels/whole_blocks_test.cpp',
  ],
  'accumulators': ['accumulators/exactness_test.cpp', 'accumulators/leaders_test.cpp', 'accumulators/statistics_test.cpp'],
  'operators': [
    'operators/aggregation_test.cpp',
    'operators/distinct_test.cpp',
    'operators/expression_text_test.cpp',
    'operators/format_shapes_test.cpp',
    'operators/format_test.cpp',
    'operators/frames_test.cpp',
    'operators/functions_test.cpp',
    'operators/growth_test.cpp',
    'operators/memory_test.cpp',
    'operators/retraction_test.cpp',
    'operators/group_table_test.cpp',
    'operators/shortcuts_test.cpp',
    'operators/state_test.cpp',
    'operators/threads_test.cpp',
    'operators/window_threads_test.cpp',
    'operators/windows_test.cpp',
  ],
  'embed': ['embed/c_test.cpp', 'embed/sql_values_test.cpp'],
  'faults': ['faults/allocator.cpp', 'faults/failures_test.cpp'],
  'verify': ['verify/check_test.cpp'],
  'conformance': ['conformance/flink_test.cpp', 'conformance/pitfalls_test.cpp'],
}
test_sources = []
foreach suite, sources : suites
  test_sources += sources
endforeach

# Debian describes doctest to CMake alone.
cpp.has_header('doctest/doctest.h', required: true)
test_options = {
  'include_directories': [manifest_includes['test_functions'], host_include],
  'cpp_args': [
    '-DLANEFOLD_TESTS="@0@"'.format(meson.current_source_dir()),
    cpp.get_id() == 'clang' ? '-Wno-#warnings' : [],  # Debian's doctest includes <ciso646> for it.
  ],
  'dependencies': [lanefold_dep, dependency('nlohmann_json')],
  'override_options': optimized ? ['optimization=g'] : [],
  'build_by_default': false,
}
support = static_library('test_support', 'support/model.cpp', 'support/support.cpp', modules['test_functions'], kwargs: test_options)
test_options += {'link_with': support}
unit_tests = executable('lanefold-tests', 'main.cpp', test_sources, modules['test_primitives'], objects: sql_values.extract_all_objects(recursive: false), kwargs: test_options)
# All that a build for ThreadSanitizer needs.
thread_sources = ['operators/distinct_test.cpp', 'operators/frames_test.cpp', 'operators/group_table_test.cpp', 'operators/threads_test.cpp']
thread_sources += 'operators/window_threads_test.cpp'
executable('lanefold-thread-tests', 'main.cpp', thread_sources, kwargs: test_options)

if get_option('fuzzers').enabled()
  executable(
    'lanefold-fuzz',
    'fuzz/arrow_targets.cpp',
    'fuzz/main.cpp',
    'fuzz/state_target.cpp',
    'fuzz/text_targets.cpp',
    generator_sources,
    link_args: '-fsanitize=fuzzer',
    kwargs: test_options + {'include_directories': include_directories('../codegen', '../operators/src')},
  )
endif

# For the hosts' tests.
shared_module(
  'test_functions',
  'functions/plugin.cpp',
  name_prefix: '',
  gnu_symbol_visibility: 'hidden',
  link_args: '-Wl,--exclude-libs,ALL',
  kwargs: test_options,
)

foreach suite, sources : suites
  test(suite, unit_tests, args: '--source-file=*tests/@0@/*'.format(suite), suite: 'cpp', timeout: 1200, priority: sources.length())
endforeach

if with_python
  test(
    'python',
    find_program('../embed/python/installed'),
    args: [meson.project_build_root(), python.full_path(), '-m', 'pytest', '-q', '-p', 'no:cacheprovider', meson.current_source_dir() / 'python'],
    depends: [native_modules, packaged_tools, lanefold_shared, lanefold_static],
    suite: 'python',
    timeout: 1800,
    priority: 100,
  )
endif
