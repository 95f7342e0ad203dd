accumulators_include = [kernels_include, include_directories('include')]

accumulators_lib = static_library(
  'lanefold_accumulators',
  'src/accumulator.cpp',
  'src/archive.cpp',
  'src/arrival_order.cpp',
  'src/collecting.cpp',
  'src/distinct_sketch.cpp',
  'src/exact_sum.cpp',
  'src/frame_rows.cpp',
  'src/group_table.cpp',
  'src/ranked_values.cpp',
  'src/spread.cpp',
  'src/sum_accumulator.cpp',
  'src/sum_accumulator_blocks.cpp',
  'src/sum_frames.cpp',
  'src/sum_results.cpp',
  'src/sum_table.cpp',
  'src/sum_table_blocks.cpp',
  'src/wide_sum.cpp',
  include_directories: accumulators_include,
)

manifests += {
  'lanefold_sums': files('sums.toml'),
  'lanefold_extremes': files('extremes.toml'),
  'lanefold_tops': files('tops.toml'),
  'lanefold_statistics': files('statistics.toml'),
  'lanefold_collections': files('collections.toml'),
}
