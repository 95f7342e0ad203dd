/// lanefold-generate MANIFEST DISPATCH.cpp LANES.cpp [--plugin]
/// With --plugin it also prints the module's name.
#include <fstream>
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

#include <lanefold/error.hpp>

#include "dispatch.hpp"

namespace {

std::string read_file(const std::ifstream& file) {
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

/// A file that would not change keeps its time, so that nothing is compiled again.
void write_file(const std::string& path, const std::string& text) {
  if (read_file(std::ifstream(path)) == text) return;
  if (!(std::ofstream(path) << text << std::flush)) throw lanefold::Error(path + ": cannot be written");
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const bool plugin = arguments.size() == 4 && arguments[3] == "--plugin";
  if (arguments.size() != 3 && !plugin)
    throw lanefold::Error("usage: lanefold-generate MANIFEST DISPATCH.cpp LANES.cpp [--plugin]");
  const std::ifstream file(arguments[0]);
  if (!file) throw lanefold::Error(arguments[0] + ": cannot be read");
  const auto manifest = lanefold::codegen::parse_manifest(read_file(file), arguments[0]);
  write_file(arguments[1], lanefold::codegen::dispatch_source(manifest, plugin));
  write_file(arguments[2], lanefold::codegen::lanes_source(manifest));
  if (plugin) std::cout << manifest.module << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
