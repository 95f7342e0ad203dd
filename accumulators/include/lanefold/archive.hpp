/// Saves, loads and weighs states. Numbers, strings, Values, standard containers and plain structs of these need no
/// code. Any other type has `void save(Writer&) const` and `void load(Reader&)`, and may have `heap_bytes()`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

#include <lanefold/builder.hpp>
#include <lanefold/fields.hpp>
#include <lanefold/value.hpp>

namespace lanefold {

class Writer;
class Reader;

namespace archive {

template <class T>
concept Number = FixedWidth<T> || std::is_enum_v<T>;
template <class T>
concept OwnFormat = requires(T& value, Writer& writer, Reader& reader) {
  std::as_const(value).save(writer);
  value.load(reader);
};
template <class T>
concept TupleLike = requires { std::tuple_size<T>::value; };
template <class T>
concept Container = requires(T& items, typename T::value_type item) {
  items.clear();
  items.insert(items.end(), std::move(item));
};

/// A map's entries are loaded with a key that is not yet const.
template <class T>
struct Loadable {
  using Type = T;
};
template <class Key, class Mapped>
struct Loadable<std::pair<const Key, Mapped>> {
  using Type = std::pair<Key, Mapped>;
};

/// References to the parts of a tuple, a pair, an array or a plain struct.
template <class T>
auto parts_of(T& value) {
  if constexpr (TupleLike<T>) {
    return std::apply([](auto&... parts) { return std::tie(parts...); }, value);
  } else {
    return fields_of(value);
  }
}

template <class T>
constexpr bool is_savable() {
  if constexpr (Number<T> || OwnFormat<T> || std::is_same_v<T, Value>) {
    return true;
  } else if constexpr (std::is_array_v<T>) {
    return is_savable<std::remove_extent_t<T>>();
  } else if constexpr (kIsInstance<T, std::optional> || Container<T> || requires(T& array) { array.fill(array[0]); }) {
    return is_savable<typename T::value_type>();
  } else if constexpr (TupleLike<T> || PlainStruct<T>) {
    return []<class... Parts>(std::tuple<Parts&...>*) {
      return (is_savable<std::remove_const_t<Parts>>() && ...);
    }(static_cast<decltype(parts_of(std::declval<T&>()))*>(nullptr));
  } else {
    return false;
  }
}

template <class T>
concept FixedArray = std::is_array_v<T> || (TupleLike<T> && requires(T& array) { array.begin(); });

}  // namespace archive

template <class T>
concept Savable = archive::is_savable<T>();

/// Writes little-endian bytes that do not depend on the ISA or the compiler.
class Writer {
 public:
  std::string_view bytes() const { return {buffer_.data(), buffer_.size()}; }
  void clear() { buffer_.truncate(0); }

  void write_raw(std::string_view raw) { copy_text(buffer_.extend(raw.size()), raw); }
  /// Seven bits a byte.
  void write_count(std::uint64_t count) {
    for (; count >= 0x80; count >>= 7) *buffer_.extend(1) = static_cast<char>(count | 0x80);
    *buffer_.extend(1) = static_cast<char>(count);
  }
  void write_signed(std::int64_t number) {
    write_count((static_cast<std::uint64_t>(number) << 1) ^ static_cast<std::uint64_t>(number >> 63));
  }
  void write_text(std::string_view text) {
    write_count(text.size());
    write_raw(text);
  }

  template <class T>
  void write(const T& value) {
    if constexpr (archive::Number<T>) {
      store(buffer_.extend(sizeof(T)), 0, value);
    } else if constexpr (archive::OwnFormat<T>) {
      value.save(*this);
    } else if constexpr (kIsInstance<T, std::optional>) {
      write(value.has_value());
      if (value) write(*value);
    } else if constexpr (archive::Container<T> || archive::FixedArray<T>) {
      if constexpr (archive::Container<T>) write_count(value.size());
      for (const auto& item : value) write(item);
    } else {
      std::apply([this](const auto&... parts) { (this->write(parts), ...); }, archive::parts_of(value));
    }
  }
  void write(const std::string& text) { write_text(text); }
  void write(const Value& value);

 private:
  Buffer buffer_;
};

/// Reads what a Writer wrote. Bytes that end early or make no sense are an error.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}
  /// A `load` that took a copy would leave the next value to read its bytes again.
  Reader(const Reader&) = delete;
  Reader(Reader&&) = default;
  Reader& operator=(const Reader&) = delete;
  Reader& operator=(Reader&&) = default;
  ~Reader() = default;

  std::string_view rest() const { return rest_; }
  void expect_end() const { require(rest_.empty()); }
  static void require(bool holds) {
    if (!holds) fail("saved state is cut short or corrupt");
  }

  std::string_view read_raw(std::size_t size) {
    require(size <= rest_.size());
    const std::string_view raw(rest_.data(), size);
    rest_.remove_prefix(size);
    return raw;
  }
  std::uint64_t read_count() {
    std::uint64_t count = 0;
    for (unsigned shift = 0;; shift += 7) {
      require(shift < 64);
      const auto byte = static_cast<std::uint8_t>(read_raw(1)[0]);
      count |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return count;
    }
  }
  /// The count of things that follow, each of a byte or more.
  std::size_t read_size() {
    const std::uint64_t size = read_count();
    require(size <= rest_.size());
    return size;
  }
  std::int64_t read_signed() {
    const std::uint64_t folded = read_count();
    return static_cast<std::int64_t>((folded >> 1) ^ (0 - (folded & 1)));
  }
  std::string_view read_text() { return read_raw(read_count()); }

  template <class T>
  T read() {
    T value{};
    read(value);
    return value;
  }

  template <class T>
  void read(T& value) {
    if constexpr (std::is_same_v<T, bool>) {
      value = read<std::uint8_t>() != 0;
    } else if constexpr (archive::Number<T>) {
      value = load<T>(read_raw(sizeof(T)).data());
    } else if constexpr (archive::OwnFormat<T>) {
      value.load(*this);
    } else if constexpr (kIsInstance<T, std::optional>) {
      read<bool>() ? read(value.emplace()) : value.reset();
    } else if constexpr (archive::FixedArray<T>) {
      for (auto& item : value) read(item);
    } else if constexpr (archive::Container<T>) {
      value.clear();
      for (std::size_t left = read_size(); left > 0; --left) {
        value.insert(value.end(), read<typename archive::Loadable<typename T::value_type>::Type>());
      }
    } else {
      std::apply([this](auto&... parts) { (this->read(parts), ...); }, archive::parts_of(value));
    }
  }
  void read(std::string& text) { text = read_text(); }
  void read(Value& value) { value = read_value(0); }

 private:
  Value read_value(int depth);

  std::string_view rest_;
};

/// The memory that a value holds outside itself. Containers of nodes are estimated.
std::size_t heap_bytes(const Value& value);
std::size_t heap_bytes(const std::string& text);

template <class T>
std::size_t heap_bytes(const T& value) {
  constexpr std::size_t kNodeOverhead = 40;
  std::size_t total = 0;
  if constexpr (std::is_trivially_destructible_v<T>) {
    static_cast<void>(value);
  } else if constexpr (requires { value.heap_bytes(); }) {
    total = value.heap_bytes();
  } else if constexpr (kIsInstance<T, std::optional>) {
    if (value) total = heap_bytes(*value);
  } else if constexpr (archive::Container<T> || archive::FixedArray<T>) {
    using Item = std::remove_cvref_t<decltype(*std::begin(value))>;
    if constexpr (requires { value.capacity(); }) {
      total = value.capacity() * sizeof(Item);
    } else if constexpr (archive::Container<T>) {
      total = value.size() * (sizeof(Item) + (std::random_access_iterator<typename T::iterator> ? 0 : kNodeOverhead));
    }
    if constexpr (!std::is_trivially_destructible_v<Item>) {
      for (const auto& item : value) total += heap_bytes(item);
    }
  } else if constexpr (archive::TupleLike<T> || PlainStruct<T>) {
    total = std::apply([](const auto&... parts) { return (heap_bytes(parts) + ... + 0); }, archive::parts_of(value));
  }
  return total;
}

}  // namespace lanefold
