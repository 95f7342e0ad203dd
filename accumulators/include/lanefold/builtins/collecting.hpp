/// array_agg and listagg. Each keeps its values as bytes, one item after another.
#pragma once

#include <lanefold/block_states.hpp>
#include <lanefold/builtins/arrival_order.hpp>

namespace lanefold::builtins {

/// An item is the byte 0 for NULL, or else the byte 1 and then its bits, or its bytes as a saved text.
class Items {
 public:
  void append(const Datum& value);
  void append(std::string_view text);
  static void append_block(const BlockStates<Items>& block);
  void merge(const Items& later) { bytes_ += later.bytes_; }
  void clear() { bytes_.clear(); }
  std::string_view bytes() const { return bytes_; }

  void save(Writer& writer) const { writer.write_text(bytes_); }
  void load(Reader& reader) { bytes_ = reader.read_text(); }
  std::size_t heap_bytes() const { return bytes_.capacity(); }

 private:
  /// Makes room for so many bytes, which `fill` writes, giving where it stopped.
  void append_filled(std::size_t most, auto fill);
  template <class T>
  void append_typed(const Type& type, T value);

  std::basic_string<char, std::char_traits<char>, GroupAllocator<char>> bytes_;
};

struct AsArray {
  using Item = Datum;

  static void open(const Context& /*context*/) {}
  static void write(std::string_view items, ColumnBuilder& column);
};

struct AsText {
  using Item = std::string_view;

  std::string separator = ",";

  void open(const Context& context);
  void write(std::string_view items, ColumnBuilder& column) const;
};

template <class Form>
struct CollectsInserts {
  using State = Items;

  Form form;

  void open(const Context& context) { form.open(context); }
  static void accumulate(State& items, const typename Form::Item& value, std::string_view /*separator*/ = {}) {
    items.append(value);
  }
  static void accumulate_block(const BlockStates<State>& block) { Items::append_block(block); }
  static void merge(State& items, const State& later) { items.merge(later); }
  auto get_value(const State& items) const {
    return Written{[this, &items](ColumnBuilder& column) { form.write(items.bytes(), column); }};
  }
};

/// A retraction takes the oldest copy of its value.
template <class Form>
class Collects {
 public:
  using State = Arrivals;
  using InsertOnly = CollectsInserts<Form>;

  void open(const Context& context) {
    form_.open(context);
    order_.open(context);
  }
  void accumulate(Arrivals& items, const typename Form::Item& value, std::string_view /*separator*/ = {}) {
    order_.accumulate(items, as_item(value));
  }
  void retract(Arrivals& items, const typename Form::Item& value, std::string_view /*separator*/ = {}) {
    order_.retract(items, as_item(value));
  }
  void merge(Arrivals& items, const Arrivals& later) const { order_.merge(items, later); }
  auto get_value(const Arrivals& items) const {
    return Written{[this, &items](ColumnBuilder& column) { form_.write(items.joined(), column); }};
  }

 private:
  Datum as_item(const typename Form::Item& value) {
    item_.clear();
    item_.append(value);
    return {bytes_, item_.bytes()};
  }

  Form form_;
  FirstValue order_;
  Type bytes_ = TypeId::Bytes;
  Items item_;
};

using ArrayAgg = Collects<AsArray>;
using ListAgg = Collects<AsText>;

}  // namespace lanefold::builtins
