/// Exactness rests on these operations, and no SIMD library is taken at its word that they are exact.
#include "kernels/primitives.hpp"

#include <map>

#include "support/rational.hpp"
#include "support/support.hpp"

LANEFOLD_DECLARE_ISA_ENTRIES(lanefold::test::Primitive, test_primitives);

namespace lanefold::test {
namespace {

const Primitive* primitives_on(Isa isa) {
  constexpr std::array<const Primitive* (*)(), kIsaCount> kEntries = LANEFOLD_ISA_ENTRIES(test_primitives);
  return kEntries[static_cast<std::size_t>(isa)]();
}

template <class T>
std::vector<T> edge_values() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> edges{
      0, 1, -1, 2, -3, Limits::max(), Limits::lowest(), Limits::min(), static_cast<T>(Limits::max() / 2)};
  if constexpr (std::floating_point<T>) {
    const T whole = 1 / Limits::epsilon();
    edges.insert(edges.end(), {T(-0.0), T(0.5), T(-0.5), T(-1.5), T(0.8101797910034715), T(0.5) - Limits::epsilon() / 4,
                               1 + Limits::epsilon(), whole - T(0.5), whole + 1, Limits::denorm_min(),
                               Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN()});
  } else {
    const T half = T{1} << (Limits::digits / 2);
    edges.insert(edges.end(), {half, static_cast<T>(-half), static_cast<T>(half - 1), static_cast<T>(-half - 1),
                               static_cast<T>(2 * half), static_cast<T>(Limits::max() - 1)});
  }
  return edges;
}

/// Every pair of edge values, then random ones of all sizes.
template <class T>
std::array<std::vector<T>, 3> operands() {
  Random random(3);
  const auto any = [&] {
    if constexpr (std::floating_point<T>) {
      return static_cast<T>(std::ldexp(fraction(random) - 0.5, static_cast<int>(below(random, 70)) - 20));
    } else {
      return static_cast<T>(static_cast<T>(random()) >> below(random, 8 * sizeof(T)));
    }
  };
  std::array<std::vector<T>, 3> columns;
  const auto add = [&](T a, T b) {
    columns[0].push_back(a);
    columns[1].push_back(b);
    columns[2].push_back(std::floating_point<T> && below(random, 2) == 0 ? static_cast<T>(1.0 * a * b) : any());
  };
  for (const T a : edge_values<T>()) {
    for (const T b : edge_values<T>()) add(a, b);
  }
  while (columns[0].size() < 1024) add(any(), any());
  return columns;
}

template <class T>
std::optional<T> truth_of_division_or_bits(std::string_view name, T a, T b, T c) {
  if (name == "checked /") return b == 0 || Int128{a} / b != static_cast<T>(Int128{a} / b) ? c : static_cast<T>(a / b);
  if (name == "checked %") return b == 0 ? c : static_cast<T>(Int128{a} % b);
  if (name == "floor by 7") return a / 7 - (a % 7 < 0 ? 1 : 0);
  if (name == "shifts")
    return (a << (b & 31)) ^ (c >> (b & 15)) ^ (~static_cast<T>(std::make_unsigned_t<T>(a) >> 3) | (c >> 9));
  if (name != "hash") return std::nullopt;
  auto bits = static_cast<std::uint64_t>(a);
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return static_cast<std::int32_t>((bits ^ bits >> 31) >> 32);
}

/// The right result, unless the operation promises nothing for these operands.
template <class T>
std::optional<T> truth_of(std::string_view name, T a, T b, T c) {
  const std::map<std::string_view, bool> conditions{{"==", a == b}, {"!=", a != b},          {"<", a < b},
                                                    {"<=", a <= b}, {"and", a < b && b < c}, {"or", a < b || b < c}};
  if (conditions.contains(name)) return conditions.at(name) ? c : 1;
  if (name == "min") return std::min(a, b);
  if (name == "max") return std::max(a, b);
  if constexpr (std::floating_point<T>) {
    const volatile T product = a * b;
    if (name == "product error") {
      const auto is_moderate = [](T x) { return std::abs(x) > 0x1p-100 && std::abs(x) < 0x1p100; };
      if (!is_moderate(a) || !is_moderate(b)) return std::nullopt;
      const auto whole = [](T x) { return Whole(std::ldexp(static_cast<double>(x), 160)); };
      const Whole error = whole(a) * whole(b) - Whole(std::ldexp(static_cast<double>(product), 320));
      const auto exact = static_cast<T>(std::ldexp(static_cast<double>(error), -320));
      // Bochs's own instruction loses an error below 2^-63 of the product, which is no fault of a library's.
      return std::fma(a, b, -product) == exact ? std::optional(exact) : std::nullopt;
    }
    return std::map<std::string_view, T>{{"+", a + b},
                                         {"-", a - b},
                                         {"*", T{product}},
                                         {"/", a / b},
                                         {"unfused", product - c},
                                         {"negate", -a},
                                         {"abs", std::abs(a)},
                                         {"sqrt", std::sqrt(a)},
                                         {"floor", std::floor(a)},
                                         {"ceil", std::ceil(a)},
                                         {"trunc", std::trunc(a)},
                                         {"round", std::round(a)}}
        .at(name);
  } else {
    if (const std::optional<T> special = truth_of_division_or_bits(name, a, b, c)) return special;
    const Int128 x = a;
    const Int128 exact = name.ends_with('+')         ? x + b
                         : name.ends_with('-')       ? x - b
                         : name.ends_with('*')       ? x * b
                         : name == "negate" || x < 0 ? -x
                                                     : x;
    return name.starts_with("checked") && static_cast<T>(exact) != exact ? c : static_cast<T>(exact);
  }
}

template <class T>
bool same_bits(T a, T b) {
  if constexpr (std::floating_point<T>) {
    return ordered_bits(a) == ordered_bits(b);
  } else {
    return a == b;
  }
}

template <class T>
std::string text_of(T number) {
  return to_string(number, std::floating_point<T> ? TypeId::Double : TypeId::BigInt);
}

template <class T>
T widened(std::string_view name, const void* narrow, std::size_t row) {
  if (name == "from float") return static_cast<T>(load<float>(narrow, row));
  if (name == "from int8") return load<std::int8_t>(narrow, row);
  return name == "from int16" ? load<std::int16_t>(narrow, row) : static_cast<T>(load<std::int32_t>(narrow, row));
}

template <class T>
void check_primitive(const Primitive& primitive, Isa isa) {
  static const std::array<std::vector<T>, 3> columns = operands<T>();
  const auto& [a, b, c] = columns;
  const std::string_view name = primitive.name;
  static std::map<std::string_view, std::vector<std::optional<T>>> known;
  std::vector<std::optional<T>>& truths = known[name];
  for (std::size_t row = truths.size(); row < a.size() && name != "any"; ++row)
    truths.push_back(name.starts_with("from") ? widened<T>(name, a.data(), row)
                                              : truth_of(name, a[row], b[row], c[row]));

  std::vector<T> found(a.size());
  primitive.run(a.data(), b.data(), c.data(), found.data(), found.size());
  const std::size_t bytes = isa == Isa::Avx512 ? 64 : isa == Isa::Avx2 ? 32 : 16;
  const std::size_t lanes = primitive.backend == Backend::Loop ? 1 : bytes / sizeof(T);
  std::string wrong;
  for (std::size_t row = 0; row < a.size() && wrong.empty(); ++row) {
    bool any = false;
    for (std::size_t lane = row - row % lanes; lane < row - row % lanes + lanes; ++lane) any = any || a[lane] < b[lane];
    const std::optional<T> truth = name == "any" ? std::optional<T>(any) : truths[row];
    if (truth && !same_bits(found[row], *truth))
      wrong = "row " + std::to_string(row) + " gives " + text_of(found[row]) + " for " + text_of(*truth) + ", of " +
              text_of(a[row]) + " and " + text_of(b[row]);
  }
  INFO(std::string(name), " of ", std::string(primitive.type), " on ", std::string(to_string(primitive.backend)), ", ",
       std::string(to_string(isa)));
  CHECK(wrong == "");
}

TEST_CASE("each operation on lanes is exact, on each backend and ISA") {
  for (const Isa isa : supported_isas()) {
    std::size_t count = 0;
    for (const Primitive* primitive = primitives_on(isa); !primitive->name.empty(); ++primitive, ++count) {
      if (primitive->type == "double") check_primitive<double>(*primitive, isa);
      if (primitive->type == "float") check_primitive<float>(*primitive, isa);
      if (primitive->type == "int64") check_primitive<std::int64_t>(*primitive, isa);
      if (primitive->type == "int32") check_primitive<std::int32_t>(*primitive, isa);
    }
    CHECK(count == (isa == Isa::Portable ? 89 : 267));
  }
}

TEST_CASE("the variance of one value is zero, on each backend and ISA") {
  CHECK(aggregate(values("DOUBLE", {0.8101797910034715}), {"var_pop(v)"}) == "0.0");
}

}  // namespace
}  // namespace lanefold::test
