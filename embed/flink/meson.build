maven = find_program('mvn')
java_home = run_command('sh', '-c', 'dirname "$(dirname "$(realpath "$0")")"', find_program('javac').full_path(), check: true).stdout().strip()

flink_module = shared_module(
  'lanefold_flink',
  'native/aggregation.cpp',
  'native/binary_rows.cpp',
  'native/functions.cpp',
  'native/java.cpp',
  cpp_args: ['-isystem' + java_home / 'include', '-isystem' + java_home / 'include/linux'],
  kwargs: host_options,
)

# The jar carries its libraries, since a cluster's machines seldom have the versions that this one has.
carried = ['libicudata.so', 'libicuuc.so', 'libicui18n.so', 'libre2.so', 'libsimdjson.so']
carried_paths = []
foreach name : carried
  carried_paths += text_deps[0].get_variable('libdir') / name
endforeach
library_copies = custom_target(
  input: carried_paths,
  output: carried,
  command: ['cp', '@INPUT@', '@OUTDIR@'],
)

custom_target(
  input: [flink_module, library_copies],
  output: 'lanefold-flink.jar',
  command: [maven, '--batch-mode', '--quiet', '--file', files('pom.xml'), '-Dlanefold.build=' + meson.current_build_dir(), '-Dmaven.test.skip', 'package'],
  depend_files: files('pom.xml') + files(run_command('find', 'src/main', '-name', '*.java', check: true).stdout().split()),
  install: true,
  install_dir: hosts_dir,
  install_tag: 'python-runtime',
)
