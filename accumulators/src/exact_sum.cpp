#include <lanefold/exact_sum.hpp>

#include <algorithm>
#include <utility>

#include "wide_sum.hpp"

namespace lanefold {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// `rounded`, or its neighbour on the side of `error` if that is the one with an odd mantissa. A value rounded so
/// can be rounded again to fewer bits with no second error.
double to_odd(double rounded, double error) {
  const auto bits = std::bit_cast<std::int64_t>(rounded);
  if (error == 0 || (bits & 1) != 0) return rounded;
  return std::bit_cast<double>(bits + ((error > 0) == (rounded > 0) ? 1 : -1));
}

/// a + b + c, rounded once, and the three parts of what that loses.
double sum_of_three(std::array<double, 3>& parts) {
  auto [high, middle, low] = parts;
  low = FloatSum::add_to(middle, low);
  middle = FloatSum::add_to(high, middle);
  low = FloatSum::add_to(middle, low);
  const double sum = high + to_odd(middle, low);
  parts = {high - sum, middle, low};  // The two are close, so their difference is exact.
  return sum + 0.0;
}

BigInteger to_integer(const WideSum& sum) {
  const Exact::Number number = sum.number();
  return number.mantissa * (BigInteger(1) << static_cast<unsigned>(number.exponent));
}

/// Scales `head` to [0.5, 1).
Rounded normalized(const Rounded& number) {
  int shift = 0;
  const double head = std::frexp(number.head, &shift);
  return {head, std::ldexp(number.tail, -shift), number.exponent + shift};
}

bool needs_no_scaling(const Rounded& number) { return number.exponent == 0 && is_moderate(number.head); }

/// The remainder and the divisor's tail correct the first quotient, which leaves the error at 1.5 ULP.
Rounded quotient_of(Rounded dividend, Rounded divisor) {
  if (!needs_no_scaling(dividend) || !needs_no_scaling(divisor)) {
    if (dividend.head == 0 || divisor.head == 0 || !std::isfinite(dividend.head) || !std::isfinite(divisor.head)) {
      return {canonical_nan(dividend.head / divisor.head) + 0.0};
    }
    dividend = normalized(dividend);
    divisor = normalized(divisor);
  }
  double quotient = dividend.head / divisor.head;
  if (divisor.tail != 0)
    quotient += (std::fma(-quotient, divisor.head, dividend.head) - quotient * divisor.tail) / divisor.head;
  return {quotient, 0, dividend.exponent - divisor.exponent};
}

}  // namespace

void Spill::Delete::operator()(WideSum* sum) const noexcept { delete sum; }

void Spill::assign(const Spill& other) { sum_.reset(other.sum_ ? new WideSum(*other.sum_) : nullptr); }

WideSum& Spill::make() {
  if (!sum_) sum_.reset(new WideSum);
  return *sum_;
}

std::size_t Spill::heap_bytes() const { return sum_ ? sizeof(WideSum) + sum_->heap_bytes() : 0; }

void IntegerSum::add_far(Int128 a, Int128 b, int sign) { far_.make().add_product(a, b, 0, sign); }

void IntegerSum::merge(const IntegerSum& other) {
  add(other.near());
  if (other.far_.get() != nullptr) far_.make().merge(*other.far_.get());
}

WideSum IntegerSum::widened() const {
  WideSum whole = far_.get() == nullptr ? WideSum() : *far_.get();
  whole.add_product(near(), 1, 0, 1);
  return whole;
}

std::optional<Int128> IntegerSum::far_value(Int128 near, const WideSum& far) {
  const BigInteger sum = to_integer(far) + to_big(near);
  if (abs(sum) >> 127 != 0) return std::nullopt;
  return to_int128(sum);
}

// A sum below 2^62 is saved as twice itself. A 1 stands before any other.
void IntegerSum::save(Writer& writer) const {
  constexpr Int128 kShort = Int128{1} << 62;
  const std::optional<Int128> sum = value();
  if (sum && *sum > -kShort && *sum < kShort) return writer.write_signed(2 * static_cast<std::int64_t>(*sum));
  writer.write_signed(1);
  widened().save(writer);
}

void IntegerSum::load(Reader& reader) {
  *this = {};
  const std::int64_t doubled = reader.read_signed();
  if (doubled % 2 == 0) return add(doubled / 2);
  far_.make().load(reader);
  const Exact::Number number = far_.get()->number();
  Reader::require(number.exponent >= 0 && number.special == 0);
  if (const std::optional<Int128> sum = value()) {
    *this = {};
    add(*sum);
  }
}

void FloatSum::add_far(double a, double b, int sign) { far_.make().add_product(a, b, sign); }

void FloatSum::add_multiple(double value, Int128 count, int sign) {
  constexpr Int128 kPart = Int128{1} << 48;
  if (count == 0) add_product(value, 0, sign);
  // The parts have one sign and none is zero, so an infinite value stays that.
  for (double unit = 1; count != 0; count /= kPart, unit *= kPart) {
    if (count % kPart != 0)
      add_product(value, static_cast<double>(static_cast<std::int64_t>(count % kPart)) * unit, sign);
  }
}

void FloatSum::merge(const FloatSum& other) {
  for (const double part : other.parts_) add(part);
  if (other.far_.get() != nullptr) far_.make().merge(*other.far_.get());
}

WideSum FloatSum::widened() const {
  WideSum whole = far_.get() == nullptr ? WideSum() : *far_.get();
  for (const double part : parts_) whole.add_product(part, 1.0, 1);
  return whole;
}

FloatSum FloatSum::compacted() const {
  FloatSum sum;
  return far_.get() != nullptr && widened().add_as_doubles(sum) ? sum : *this;
}

Rounded FloatSum::rounded() const {
  if (far_.get() != nullptr) return widened().number().rounded();
  std::array<double, 3> parts = parts_;
  if (parts[2] == 0) {
    const double tail = add_to(parts[0], parts[1]);
    return {parts[0] + 0.0, tail};
  }
  const double head = sum_of_three(parts);
  return {head, sum_of_three(parts)};
}

// A sum of doubles that is subnormal is also exact, so scaling never rounds a second time.
double FloatSum::to_double(double a, double b, double c, const WideSum* far) {
  std::array parts{a, b, c};
  if (far == nullptr) return sum_of_three(parts);
  WideSum whole = *far;
  for (const double part : parts) whole.add_product(part, 1.0, 1);
  const Rounded sum = whole.number().rounded();
  return std::ldexp(sum.head, sum.exponent);
}

bool FloatSum::is_overdrawn(const WideSum& far) { return far.is_overdrawn(); }

float FloatSum::to_float() const {
  const Rounded sum = rounded();
  return static_cast<float>(std::ldexp(to_odd(sum.head, sum.tail), sum.exponent));
}

void FloatSum::save(Writer& writer) const { widened().save(writer); }

void FloatSum::load(Reader& reader) {
  *this = {};
  WideSum whole;
  whole.load(reader);
  if (!whole.add_as_doubles(*this)) far_.make() = std::move(whole);
}

Int128 divide_long(const IntegerSum& dividend, const IntegerSum& divisor, Rounding rounding, int digits) {
  const auto is_short = [](const std::optional<Int128>& sum) {
    return sum && *sum > -(Int128{1} << 63) && *sum < Int128{1} << 63;
  };
  const std::optional<Int128> a = dividend.value();
  const std::optional<Int128> b = divisor.value();
  if (is_short(a) && is_short(b) && digits <= 18) {
    if (digits == 0) return divide_rounded(static_cast<std::int64_t>(*a), static_cast<std::int64_t>(*b), rounding);
    return divide_rounded(*a * kPowersOfTen[static_cast<std::size_t>(digits)], *b, rounding);
  }
  if (a && is_short(b) && digits == 0 && *b != -1) return divide_rounded(*a, *b, rounding);
  return to_int128(divide_rounded(to_integer(dividend.widened()) * big_power_of_ten(digits),
                                  to_integer(divisor.widened()), rounding));
}

double divide(const Rounded& dividend, const Rounded& divisor) {
  const Rounded quotient = quotient_of(dividend, divisor);
  return quotient.exponent == 0 ? quotient.head : std::ldexp(quotient.head, quotient.exponent);
}

double divide(const FloatSum& dividend, const FloatSum& divisor) {
  return divide(dividend.rounded(), divisor.rounded());
}

double divide_long(const FloatSum& dividend, const IntegerSum& divisor) {
  constexpr Int128 kExact = Int128{1} << 53;
  const std::optional<Int128> count = divisor.value();
  const bool exact = count && *count > -kExact && *count < kExact;
  return divide(dividend.rounded(),
                exact ? Rounded{static_cast<double>(static_cast<std::int64_t>(*count))} : Exact(divisor).rounded());
}

double sqrt_of_quotient(const Rounded& dividend, const Rounded& divisor) {
  const Rounded quotient = quotient_of(dividend, divisor);
  if (quotient.exponent == 0) return canonical_nan(std::sqrt(quotient.head));
  const int odd = quotient.exponent & 1;
  return canonical_nan(std::ldexp(std::sqrt(quotient.head * (1 + odd)), (quotient.exponent - odd) / 2));
}

Exact::Exact(Number number) : number_(std::make_shared<const Number>(std::move(number))) {}
Exact::Exact(const IntegerSum& sum) : Exact(sum.value() ? Number{to_big(*sum.value())} : sum.widened().number()) {}
Exact::Exact(const FloatSum& sum) : Exact(sum.widened().number()) {}
Exact::Exact(Int128 integer) : Exact(Number{to_big(integer)}) {}

Exact Exact::operator+(const Exact& other) const {
  const Number& a = *number_;
  const Number& b = *other.number_;
  if (a.special != 0 || b.special != 0) return Exact(Number{0, 0, kNan});
  const int exponent = std::min(a.exponent, b.exponent);
  const auto aligned = [&](const Number& x) {
    return x.mantissa * (BigInteger(1) << static_cast<unsigned>(x.exponent - exponent));
  };
  return Exact(Number{aligned(a) + aligned(b), exponent});
}

Exact Exact::operator-(const Exact& other) const {
  return *this + Exact(Number{-other.number_->mantissa, other.number_->exponent, other.number_->special});
}

Exact Exact::operator*(const Exact& other) const {
  const Number& a = *number_;
  const Number& b = *other.number_;
  if (a.special != 0 || b.special != 0) return Exact(Number{0, 0, kNan});
  return Exact(Number{a.mantissa * b.mantissa, a.exponent + b.exponent});
}

Rounded Exact::rounded() const { return number_->special != 0 ? Rounded{kNan} : number_->rounded(); }

double Exact::to_double() const {
  const auto [head, tail, exponent] = rounded();
  const double result = std::ldexp(head, exponent);
  // A subnormal result is rounded again. Where the head lay just between two, the tail says which is nearer.
  const double lost = head - std::ldexp(result, -exponent);
  const bool was_tie = std::isfinite(lost) && lost != 0 && std::abs(lost) == std::ldexp(0.5, -1074 - exponent);
  return was_tie && tail != 0 && (tail > 0) == (lost > 0) ? result + std::copysign(0x1p-1074, lost) : result;
}

}  // namespace lanefold
