generator_sources = files('cpp_text.cpp', 'dispatch.cpp', 'manifest.cpp')
# Header-only, so that the installed generator needs no library.
meson.get_compiler('cpp', native: true).has_header('toml++/toml.h', required: true)

generate = executable(
  'lanefold-generate',
  generator_sources,
  'main.cpp',
  type_name_sources,
  include_directories: kernels_include,
  override_options: ['optimization=0', 'cpp_std=c++23'],  # A cross build has its own default.
  native: true,
  install: not meson.is_cross_build(),
  install_dir: 'libexec/lanefold',
  install_tag: 'devel',
)
plugin_tools = files('lanefold-build-plugin', 'lanefold-isolate', 'isas.txt')
isolate = find_program('lanefold-isolate')

# Each manifest becomes one dispatch source, and one source for the ISAs.
modules = {}
foreach module, manifest : manifests
  sources = custom_target(
    input: manifest,
    output: [module + '.cpp', module + '_lanes.cpp'],
    command: [generate, '@INPUT@', '@OUTPUT@'],
  )
  modules += {module: [sources[0]]}
  isa_sources += {module: sources[1]}
endforeach

# Each of those becomes one isolated object for each ISA.
foreach module, source : isa_sources
  parts = modules.get(module, [])
  foreach isa, flags : isa_flags
    if isa != 'all'
      entry = module + '_' + isa
      compiled = static_library(
        entry,
        source,
        cpp_args: [flags, '-DLANEFOLD_ISA=' + isa],
        include_directories: [accumulators_include, manifest_includes.get(module, [])],
        dependencies: [xsimd_dep, highway_dep],
        gnu_symbol_visibility: 'hidden',
        build_by_default: false,
      )
      parts += custom_target(
        input: compiled,
        output: entry + '.o',
        command: [isolate, entry, '@INPUT@', '@OUTPUT@', cpp.cmd_array()],
      )
    endif
  endforeach
  modules += {module: parts}
endforeach

row_loops_lib = static_library('lanefold_row_loops', modules['lanefold_rows'], link_language: 'cpp')

builtin_parts = []
foreach module : builtin_names
  builtin_parts += modules[module]
endforeach
builtins_lib = static_library(
  'lanefold_builtins',
  builtin_parts,
  gnu_symbol_visibility: 'hidden',
  include_directories: accumulators_include,
)
