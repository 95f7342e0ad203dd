#pragma once

#include <span>

#include "keys/key_bytes.hpp"
#include "keys/key_index.hpp"
#include "keys/text_hash.hpp"

namespace lanefold {

/// Says which worker owns each key.
class Router {
 public:
  explicit Router(std::size_t workers) : workers_(workers) {}

  void route(std::span<const Block> keys, std::size_t rows, std::uint16_t* owners) {
    const auto owner = [workers = workers_](std::uint64_t hash) {
      return static_cast<std::uint16_t>(((hash >> 32) * workers) >> 32);
    };
    if (keys.empty()) return static_cast<void>(std::fill_n(owners, rows, 0));
    const Block key =
        keys.size() == 1 && keys[0].type->storage() != Storage::Cell ? keys[0] : encoder_.encode(keys, rows);
    visit_storage(key.type == nullptr ? Storage::Text : key.type->storage(), [&]<class T>(T) {
      for (std::size_t row = 0; row < rows; ++row) {
        if constexpr (FixedWidth<T>) {
          owners[row] = owner(static_cast<std::uint64_t>(key_bits(key.get<T>(row))) * 0x9E3779B97F4A7C15);
        } else {
          owners[row] = has_row(key.validity, row) ? owner(TextHash{}(key.get<std::string_view>(row))) : 0;
        }
      }
    });
    for (std::size_t row = 0; key.validity != nullptr && row < rows; ++row) {
      if (!has_row(key.validity, row)) owners[row] = 0;
    }
  }

 private:
  std::size_t workers_;
  KeyEncoder encoder_;
};

}  // namespace lanefold
