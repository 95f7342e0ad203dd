/// array_agg and listagg. Each keeps its values as bytes, one item after another.
#pragma once

#include <lanefold/builtins/arrival_order.hpp>

namespace lanefold::builtins {

/// An item is the byte 0 for NULL, or else the byte 1 and then its bits, or its bytes as a saved text.
void append_item(std::string& items, const Datum& value);
void append_item(std::string& items, std::string_view text);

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
  using State = std::string;

  Form form;

  void open(const Context& context) { form.open(context); }
  static void accumulate(State& items, const typename Form::Item& value, std::string_view /*separator*/ = {}) {
    append_item(items, value);
  }
  static void merge(State& items, const State& later) { items += later; }
  auto get_value(const State& items) const {
    return Written{[this, &items](ColumnBuilder& column) { form.write(items, column); }};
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
    append_item(item_, value);
    return {bytes_, std::string_view(item_)};
  }

  Form form_;
  FirstValue order_;
  Type bytes_ = TypeId::Bytes;
  std::string item_;
};

using ArrayAgg = Collects<AsArray>;
using ListAgg = Collects<AsText>;

}  // namespace lanefold::builtins
