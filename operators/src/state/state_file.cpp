#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <system_error>

#include <lanefold/archive.hpp>
#include <lanefold/operator.hpp>
#include <lanefold/tokens.hpp>

#include "state/envelope.hpp"

namespace lanefold {
namespace {

constexpr std::string_view kFileMark = "LANEFILE";

[[noreturn]] void refuse(const std::string& path, const char* action, const std::string& cause) {
  throw Error("the state file " + quote(path) + " cannot be " + action + ": " + cause);
}

std::string system_message() { return std::generic_category().message(errno); }

bool write_durably(int file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(file, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    bytes.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(written, 0)));
  }
  return fsync(file) == 0;
}

}  // namespace

void write_state_file(const std::string& path, std::span<const std::string> parts) {
  Writer payload;
  payload.write_count(parts.size());
  for (const std::string& part : parts) payload.write(part);
  const std::string bytes = seal(kFileMark, std::array{payload.bytes()});
  const std::string folder = std::filesystem::absolute(path).parent_path();

  std::string temporary = path + ".XXXXXX";
  const int file = mkostemp(temporary.data(), O_CLOEXEC);
  if (file < 0) refuse(path, "written", system_message());
  const bool written = write_durably(file, bytes);
  if (::close(file) != 0 || !written || std::rename(temporary.c_str(), path.c_str()) != 0) {
    const std::string cause = system_message();
    unlink(temporary.c_str());
    refuse(path, "written", cause);
  }
  // The new name survives a crash only once its folder is on disk too.
  if (const int entry = open(folder.c_str(), O_RDONLY | O_CLOEXEC); entry >= 0) {
    fsync(entry);
    ::close(entry);
  }
}

std::vector<std::string> read_state_file(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) refuse(path, "read", system_message());
  std::ostringstream bytes;
  bytes << file.rdbuf();
  try {
    return Reader(unseal(kFileMark, bytes.view())).read<std::vector<std::string>>();
  } catch (const Error& error) {
    refuse(path, "read", error.what());
  }
}

}  // namespace lanefold
