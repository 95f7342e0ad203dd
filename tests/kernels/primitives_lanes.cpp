/// Compiled for each ISA.
#include <lanefold/lanes/arguments.hpp>
#include <lanefold/lanes/backends.hpp>
#include <lanefold/lanes/integers.hpp>
#include <lanefold/lanes/product_error.hpp>

#include "primitives.hpp"

namespace lanefold::test {
namespace {

template <class Ops, class Operation>
void on_packs(const void* a, const void* b, const void* c, void* out, std::size_t rows) {
  for (std::size_t row = 0; row < rows; row += Ops::kSize) {
    const auto pack = [&](const void* column) { return Pack<Ops>(Ops::load(column, row), {}); };
    Ops::store(out, row, Operation{}(pack(a), pack(b), pack(c)).raw);
  }
}

template <class Ops, class From>
void widen(const void* a, const void* /*b*/, const void* /*c*/, void* out, std::size_t rows) {
  for (std::size_t row = 0; row < rows; row += Ops::kSize)
    Ops::store(out, row, to<typename Ops::Element>(lanes::ArgumentFor<Ops, From>::load(a, row)).raw);
}

/// The result where nothing overflowed, and `c` where it may have.
template <class V>
V unless_marked(V result, V c) {
  return if_else(V(result.overflow.marks, {}) == 0, V(result.raw, {}), c);
}

class List {
 public:
  template <class Ops>
  constexpr void add_adapter(Backend backend, std::string_view type) {
    using V = Pack<Ops>;
    const auto add = [&]<class Operation>(std::string_view name, Operation) {
      items[size++] = {name, type, backend, on_packs<Ops, Operation>};
    };
    add("==", [](V a, V b, V c) { return if_else(a == b, c, 1); });
    add("!=", [](V a, V b, V c) { return if_else(a != b, c, 1); });
    add("<", [](V a, V b, V c) { return if_else(a < b, c, 1); });
    add("<=", [](V a, V b, V c) { return if_else(a <= b, c, 1); });
    add("and", [](V a, V b, V c) { return if_else(a < b && b < c, c, 1); });
    add("or", [](V a, V b, V c) { return if_else(a < b || b < c, c, 1); });
    add("min", [](V a, V b, V) { return min(a, b); });
    add("max", [](V a, V b, V) { return max(a, b); });
    add("any", [](V a, V b, V) { return V(Ops::any((a < b).raw) ? 1 : 0); });
    add("+", [](V a, V b, V) { return a + b; });
    add("-", [](V a, V b, V) { return a - b; });
    add("negate", [](V a, V, V) { return -a; });
    add("abs", [](V a, V, V) { return abs(a); });
    if constexpr (V::kFloating) {
      add("*", [](V a, V b, V) { return a * b; });
      add("/", [](V a, V b, V) { return a / b; });
      add("unfused", [](V a, V b, V c) { return a * b - c; });
      add("sqrt", [](V a, V, V) { return sqrt(a); });
      add("floor", [](V a, V, V) { return floor(a); });
      add("ceil", [](V a, V, V) { return ceil(a); });
      add("trunc", [](V a, V, V) { return trunc(a); });
      add("round", [](V a, V, V) { return round(a); });
    } else {
      add("checked +", [](V a, V b, V c) { return unless_marked(a + b, c); });
      add("checked -", [](V a, V b, V c) { return unless_marked(a - b, c); });
      add("checked *", [](V a, V b, V c) { return unless_marked(a * b, c); });
      add("checked /", [](V a, V b, V c) { return unless_marked(a / b, c); });
      add("checked %", [](V a, V b, V c) { return unless_marked(a % b, c); });
      add("floor by 7", [](V a, V, V) { return floor_divide(a, 7); });
      add("shifts",
          [](V a, V b, V c) { return (a << (b & 31)) ^ (c >> (b & 15)) ^ (~shift_right_unsigned(a, 3) | (c >> 9)); });
      add("hash", [](V a, V, V) { return to<typename V::Element>(hash64(a) >> 32); });
    }
    if constexpr (std::is_same_v<typename V::Element, double>) {
      add("product error", [](V a, V b, V) { return lanes::product_error(a, b, a * b); });
      items[size++] = {"from float", type, backend, widen<Ops, float>};
    } else if constexpr (std::is_same_v<typename V::Element, std::int64_t>) {
      items[size++] = {"from int8", type, backend, widen<Ops, std::int8_t>};
      items[size++] = {"from int16", type, backend, widen<Ops, std::int16_t>};
      items[size++] = {"from int32", type, backend, widen<Ops, std::int32_t>};
    }
  }

  template <template <class> class Adapter>
  constexpr void add_backend(Backend backend) {
    add_adapter<Adapter<double>>(backend, "double");
    add_adapter<Adapter<float>>(backend, "float");
    add_adapter<Adapter<std::int64_t>>(backend, "int64");
    add_adapter<Adapter<std::int32_t>>(backend, "int32");
  }

  std::array<Primitive, 320> items{};
  std::size_t size = 0;
};

}  // namespace

extern "C" const Primitive* LANEFOLD_ISA_ENTRY(test_primitives, LANEFOLD_ISA)() {
  static constexpr List kAll = [] {
    List list;
    list.add_backend<lanes::Plain>(Backend::Loop);
#if !defined(LANEFOLD_PORTABLE)
    list.add_backend<lanes::Xsimd>(Backend::Xsimd);
    list.add_backend<lanes::Highway>(Backend::Highway);
#endif
    return list;
  }();
  return kAll.items.data();
}

}  // namespace lanefold::test
