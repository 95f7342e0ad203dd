#pragma once

#include <span>
#include <string>
#include <string_view>

#include "stage.hpp"

namespace lanefold {

/// Threads that are lent for work on saved bytes.
class Crew {
 public:
  /// The checksum of saved state is made of stretches, so this never changes.
  static constexpr std::size_t kStretchBytes = std::size_t{1} << 20;

  /// This thread alone.
  Crew() = default;
  /// Null is this thread alone.
  explicit Crew(Workers* workers) : workers_(workers) {}

  /// Calls `task(first, size)` for each stretch of so many bytes.
  void for_each_stretch(std::size_t bytes, const std::function<void(std::size_t, std::size_t)>& task) const;
  /// Calls `task(index, crew)` for each of several things of these sizes. A large one gets all threads.
  void for_each(std::span<const std::size_t> sizes, const std::function<void(std::size_t, const Crew&)>& task) const;
  std::string joined(std::span<const std::string_view> pieces) const;

 private:
  void share_out(std::size_t count, std::size_t bytes, const std::function<void(std::size_t)>& task) const;

  Workers* workers_ = nullptr;
};

/// For a caller that fills every byte.
std::string unfilled_bytes(std::size_t size);

}  // namespace lanefold
