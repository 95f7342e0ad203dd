/// The C++ types in which a function receives its arguments.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <tuple>
#include <utility>

#include <lanefold/block.hpp>

namespace lanefold {

template <class P>
P from_datum(const Datum& datum);

/// An element of an ARRAY or a field of a ROW, which may be NULL.
template <class T>
using Nullable = std::conditional_t<std::is_same_v<T, Datum>, Datum, std::optional<T>>;

/// A ROW argument.
template <class... Fields>
using RowView = std::tuple<Nullable<Fields>...>;

/// Gives range-for to a view that has `size` and `operator[]`.
template <class View>
struct IndexIterator {
  const View* view;
  std::size_t index;

  auto operator*() const { return (*view)[index]; }
  IndexIterator& operator++() {
    ++index;
    return *this;
  }
  bool operator==(const IndexIterator&) const = default;
};

/// An ARRAY argument. Like a string argument, it is valid only during the call.
template <class T>
class ArrayView {
 public:
  using Item = T;
  explicit ArrayView(const Cell& cell)
      : items_(cell.column->children.data()),
        first_(cell.column->start_of(cell.row)),
        size_(cell.column->start_of(cell.row + 1) - first_) {}

  std::size_t size() const { return size_; }
  Nullable<T> operator[](std::size_t index) const { return from_datum<Nullable<T>>(items_->at(first_ + index)); }
  IndexIterator<ArrayView> begin() const { return {this, 0}; }
  IndexIterator<ArrayView> end() const { return {this, size_}; }

 private:
  const Column* items_;
  std::size_t first_;
  std::size_t size_;
};

template <class P>
[[gnu::always_inline]] inline P from_datum(const Datum& datum) {
  if constexpr (std::is_same_v<P, Datum>) {
    return datum;
  } else if constexpr (kIsInstance<P, std::optional>) {
    return datum.is_null() ? P() : P(from_datum<typename P::value_type>(datum));
  } else if constexpr (kIsInstance<P, ArrayView>) {
    return P(datum.as<Cell>());
  } else if constexpr (kIsInstance<P, std::tuple>) {
    const auto cell = datum.as<Cell>();
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return P(from_datum<std::tuple_element_t<I, P>>(cell.column->children[I].at(cell.column->offset + cell.row))...);
    }(std::make_index_sequence<std::tuple_size_v<P>>());
  } else {
    return datum.as<P>();
  }
}

/// The arguments of one row, in blocks.
struct BlockRow {
  std::span<const Block> blocks;
  std::size_t row;

  std::size_t size() const { return blocks.size(); }
  template <class P>
  [[gnu::always_inline]] P get(std::size_t index) const {
    const Block& block = blocks[index];
    if constexpr (FixedWidth<P> || std::is_same_v<P, std::string_view>) {
      return block.get<P>(row);
    } else if constexpr (kIsInstance<P, std::optional>) {
      return has_row(block.validity, row) ? P(get<typename P::value_type>(index)) : P();
    } else if constexpr (kIsInstance<P, ArrayView>) {
      return P(block.get<Cell>(row));
    } else {
      return from_datum<P>(block.at(row));
    }
  }
};

/// The arguments of one row, on their own.
struct DatumRow {
  std::span<const Datum> data;

  std::size_t size() const { return data.size(); }
  template <class P>
  [[gnu::always_inline]] P get(std::size_t index) const {
    return from_datum<P>(data[index]);
  }
};

/// The arguments that a signature's `T...` stands for.
template <class T>
class Variadic {
 public:
  Variadic(const BlockRow& source, std::size_t first) : blocks_{source.blocks.subspan(first), source.row} {}
  Variadic(const DatumRow& source, std::size_t first) : data_{source.data.subspan(first)} {}

  std::size_t size() const { return blocks_.size() + data_.size(); }
  T operator[](std::size_t index) const { return data_.size() == 0 ? blocks_.get<T>(index) : data_.get<T>(index); }
  IndexIterator<Variadic> begin() const { return {this, 0}; }
  IndexIterator<Variadic> end() const { return {this, size()}; }

 private:
  BlockRow blocks_{};
  DatumRow data_{};
};

/// The blocks of a call, where the compiler knows that no store changes them, so that their addresses stay in
/// registers.
template <class Parameters>
class LocalBlocks;

template <class... Ps>
class LocalBlocks<std::tuple<Ps...>> {
  static constexpr bool kCopies = (!kIsInstance<Ps, Variadic> && ...);

 public:
  [[gnu::always_inline]] explicit LocalBlocks(std::span<const Block> blocks) : blocks_(blocks) {
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      ((copies_[I] = blocks[I]), ...);
    }(std::make_index_sequence<kCopies ? sizeof...(Ps) : 0>());
  }
  [[gnu::always_inline]] BlockRow row(std::size_t index) const {
    return {kCopies ? std::span<const Block>(copies_) : blocks_, index};
  }

 private:
  std::span<const Block> blocks_;
  std::array<Block, sizeof...(Ps)> copies_;
};

template <class P, class Source>
[[gnu::always_inline]] inline P read_parameter(const Source& source, std::size_t index) {
  if constexpr (kIsInstance<P, Variadic>) {
    return P(source, index);
  } else {
    return source.template get<P>(index);
  }
}

}  // namespace lanefold
