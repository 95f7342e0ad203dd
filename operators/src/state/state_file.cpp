#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

#include <lanefold/archive.hpp>
#include <lanefold/operator.hpp>
#include <lanefold/tokens.hpp>

#include "parallel/workers.hpp"
#include "state/envelope.hpp"

namespace lanefold {
namespace {

constexpr std::string_view kFileMark = "LANEFILE";

void require_success(bool has_succeeded) {
  if (!has_succeeded) throw Error(std::generic_category().message(errno));
}

class File {
 public:
  explicit File(int descriptor) : descriptor_(descriptor) { require_success(descriptor >= 0); }
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() {
    if (descriptor_ >= 0) ::close(descriptor_);
  }

  /// Some file systems report a failed write only on closing.
  void write_and_close(std::string_view bytes, const Crew& crew) {
    transfer(pwrite, bytes.data(), bytes.size(), crew);
    require_success(fsync(descriptor_) == 0);
    require_success(::close(std::exchange(descriptor_, -1)) == 0);
  }
  std::string read(const Crew& crew) const {
    struct stat facts{};
    require_success(fstat(descriptor_, &facts) == 0);
    if (!S_ISREG(facts.st_mode)) throw Error("it is not a regular file");
    std::string bytes = unfilled_bytes(static_cast<std::size_t>(facts.st_size));
    transfer(pread, bytes.data(), bytes.size(), crew);
    return bytes;
  }

 private:
  void transfer(auto call, auto* bytes, std::size_t total, const Crew& crew) const {
    crew.for_each_stretch(total, [&](std::size_t first, std::size_t size) {
      for (const std::size_t end = first + size; first < end;) {
        const ssize_t moved = call(descriptor_, bytes + first, end - first, static_cast<off_t>(first));
        if (moved == 0) throw Error("it is cut short");
        require_success(moved > 0 || errno == EINTR);
        first += static_cast<std::size_t>(std::max<ssize_t>(moved, 0));
      }
    });
  }

  int descriptor_;
};

auto with_crew(const std::string& path, const char* action, std::size_t threads, auto task) try {
  require_thread_count(threads);
  Job job{.threads = threads};
  Workers workers(job);
  return task(Crew(&workers));
} catch (const Error& error) {
  throw Error("the state file " + quote(path) + " cannot be " + action + ": " + error.what());
}

std::string as_one(std::span<const std::string> parts, const Crew& crew) {
  std::vector<Writer> counts(parts.size() + 1);
  counts.back().write_count(parts.size());
  std::vector<std::string_view> payload{counts.back().bytes()};
  for (std::size_t i = 0; i < parts.size(); ++i) {
    counts[i].write_count(parts[i].size());
    payload.insert(payload.end(), {counts[i].bytes(), parts[i]});
  }
  return seal(kFileMark, payload, crew);
}

}  // namespace

void write_state_file(const std::string& path, std::span<const std::string> parts, std::size_t threads) {
  with_crew(path, "written", threads, [&](const Crew& crew) {
    const std::string bytes = as_one(parts, crew);
    const std::string folder = std::filesystem::absolute(path).parent_path();
    std::string temporary = path + ".XXXXXX";
    File file(mkostemp(temporary.data(), O_CLOEXEC));
    try {
      file.write_and_close(bytes, crew);
      require_success(std::rename(temporary.c_str(), path.c_str()) == 0);
    } catch (...) {
      unlink(temporary.c_str());
      throw;
    }
    // The new name survives a crash only once its folder is on disk too.
    if (const int entry = open(folder.c_str(), O_RDONLY | O_CLOEXEC); entry >= 0) {
      fsync(entry);
      ::close(entry);
    }
  });
}

std::vector<std::string> read_state_file(const std::string& path, std::size_t threads) {
  return with_crew(path, "read", threads, [&](const Crew& crew) {
    const std::string bytes = File(open(path.c_str(), O_RDONLY | O_CLOEXEC)).read(crew);
    Reader reader(unseal(kFileMark, bytes, crew));
    std::vector<std::string_view> texts;
    std::vector<std::size_t> sizes;
    for (std::size_t left = reader.read_size(); left > 0; --left)
      sizes.push_back(texts.emplace_back(reader.read_text()).size());
    std::vector<std::string> parts(texts.size());
    crew.for_each(sizes, [&](std::size_t i, const Crew& own) { parts[i] = own.joined({&texts[i], 1}); });
    return parts;
  });
}

}  // namespace lanefold
