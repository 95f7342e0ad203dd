kernels_include = include_directories('include')

# All that the generator needs of ours.
type_name_sources = files('src/error.cpp', 'src/signature.cpp', 'src/tokens.cpp', 'src/type.cpp')

kernels_lib = static_library(
  'lanefold_kernels',
  type_name_sources,
  'src/arrow_array.cpp',
  'src/arrow_schema.cpp',
  'src/arrow_stream.cpp',
  'src/batch.cpp',
  'src/bits.cpp',
  'src/block.cpp',
  'src/builder.cpp',
  'src/builtins/cast.cpp',
  'src/builtins/class_chain.cpp',
  'src/builtins/json.cpp',
  'src/builtins/nested.cpp',
  'src/builtins/part_finder.cpp',
  'src/builtins/patterns.cpp',
  'src/builtins/rounding.cpp',
  'src/builtins/searching.cpp',
  'src/builtins/strings.cpp',
  'src/builtins/time_layout.cpp',
  'src/builtins/time_text.cpp',
  'src/builtins/times.cpp',
  'src/builtins/try_cast.cpp',
  'src/column.cpp',
  'src/column_checks.cpp',
  'src/context.cpp',
  'src/decimal.cpp',
  'src/dense.cpp',
  'src/isa.cpp',
  'src/lookahead.cpp',
  'src/memory.cpp',
  'src/opaque.cpp',
  'src/overload.cpp',
  'src/results.cpp',
  'src/scalar_kernel.cpp',
  'src/time_zone.cpp',
  'src/value.cpp',
  'src/value_text.cpp',
  include_directories: kernels_include,
  dependencies: text_deps,
)

manifests = {
  'lanefold_scalars': files('builtins.toml'),
  'lanefold_casts': files('casts.toml'),
  'lanefold_numbers': files('numbers.toml'),
  'lanefold_texts': files('texts.toml'),
  'lanefold_times': files('times.toml'),
}
