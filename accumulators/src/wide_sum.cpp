#include "wide_sum.hpp"

#include <algorithm>
#include <cmath>

namespace lanefold {
namespace {

constexpr int kDigitBits = 32;
/// Digits further than this from the point come from no product of doubles.
constexpr int kFurthestDigit = 128;

UInt128 magnitude_of(Int128 value) { return value < 0 ? -static_cast<UInt128>(value) : static_cast<UInt128>(value); }

struct Binary {
  std::int64_t mantissa;
  int exponent;
};

Binary decompose(double finite) {
  const auto bits = std::bit_cast<std::int64_t>(finite);
  const auto biased = static_cast<int>((bits >> 52) & 0x7FF);
  const std::int64_t mantissa = (bits & ((std::int64_t{1} << 52) - 1)) | (biased > 0 ? std::int64_t{1} << 52 : 0);
  return {bits < 0 ? -mantissa : mantissa, std::max(biased, 1) - 1075};
}

/// `value` rounded to 53 bits, ties to even, as a multiple of 2^shift.
double round_to_double(const BigInteger& value, unsigned shift) {
  const BigInteger magnitude = abs(value);
  const unsigned bits = static_cast<unsigned>(msb(magnitude)) + 1;
  const unsigned dropped = bits > 62 ? bits - 62 : 0;
  // A 1 in the lowest kept bit stands for all that is dropped, so that the conversion rounds as the whole would.
  const auto top = static_cast<std::int64_t>(magnitude >> dropped) | (lsb(magnitude) < dropped ? 1 : 0);
  return std::ldexp(static_cast<double>(value < 0 ? -top : top), static_cast<int>(dropped) - static_cast<int>(shift));
}

}  // namespace

Rounded Exact::Number::rounded() const {
  if (special != 0 || mantissa == 0) return {special};
  const unsigned bits = static_cast<unsigned>(msb(abs(mantissa))) + 1;
  const unsigned shift = bits > 53 ? bits - 53 : 0;
  const double head = round_to_double(mantissa, shift);
  const BigInteger rest = mantissa - BigInteger(static_cast<std::int64_t>(head)) * (BigInteger(1) << shift);
  if (rest == 0) return {head, 0, exponent + static_cast<int>(shift)};
  // A rest too small for a double must still show its sign.
  const double tail = std::max(std::abs(round_to_double(rest, shift)), 0x1p-900);
  return {head, rest < 0 ? -tail : tail, exponent + static_cast<int>(shift)};
}

std::int64_t* WideSum::span(int first, int last) {
  if (digits_.empty()) lowest_ = first;
  if (first < lowest_) {
    digits_.insert(digits_.begin(), static_cast<std::size_t>(lowest_ - first), 0);
    lowest_ = first;
  }
  if (const auto needed = static_cast<std::size_t>(last - lowest_); needed > digits_.size()) digits_.resize(needed, 0);
  return digits_.data() + (first - lowest_);
}

void WideSum::count_addition() {
  if (++additions_ == 1U << 30) carry();
}

void WideSum::add(UInt128 magnitude, int exponent, int sign) {
  if (magnitude == 0) return;
  const int shift = exponent & (kDigitBits - 1);
  const int first = (exponent - shift) / kDigitBits;
  const int count = magnitude >> 64 == 0 ? 3 : 5;
  std::int64_t* digits = span(first, first + count);
  digits[0] += sign * std::int64_t{static_cast<std::uint32_t>(magnitude << shift)};
  magnitude >>= kDigitBits - shift;
  for (int i = 1; i < count; ++i, magnitude >>= kDigitBits)
    digits[i] += sign * std::int64_t{static_cast<std::uint32_t>(magnitude)};
  count_addition();
}

void WideSum::add_product(Int128 a, Int128 b, int exponent, int sign) {
  if ((a < 0) != (b < 0)) sign = -sign;
  for (const int a_shift : {0, 64}) {
    for (const int b_shift : {0, 64}) {
      add(UInt128{static_cast<std::uint64_t>(magnitude_of(a) >> a_shift)} *
              static_cast<std::uint64_t>(magnitude_of(b) >> b_shift),
          exponent + a_shift + b_shift, sign);
    }
  }
}

void WideSum::add_product(double a, double b, int sign) {
  if (!std::isfinite(a) || !std::isfinite(b)) {
    specials_[std::isnan(a * b) ? 0 : a * b > 0 ? 1 : 2] += sign;
    return;
  }
  const Binary x = decompose(a);
  const Binary y = decompose(b);
  const Int128 product = Int128{x.mantissa} * y.mantissa;
  add(magnitude_of(product), x.exponent + y.exponent, product < 0 ? -sign : sign);
}

void WideSum::merge(const WideSum& other) {
  for (std::size_t i = 0; i < specials_.size(); ++i) specials_[i] += other.specials_[i];
  int position = other.lowest_;
  for (const std::int64_t digit : other.digits_) add(magnitude_of(digit), kDigitBits * position++, digit < 0 ? -1 : 1);
}

void WideSum::carry() {
  std::int64_t carried = 0;
  for (std::size_t i = 0; i < digits_.size() || carried != 0; ++i) {
    if (i == digits_.size()) digits_.push_back(0);
    const std::int64_t total = digits_[i] + carried;
    digits_[i] = static_cast<std::int32_t>(total);
    carried = (total - digits_[i]) >> kDigitBits;
  }
  while (!digits_.empty() && digits_.back() == 0) digits_.pop_back();
  const auto first = std::ranges::find_if(digits_, [](std::int64_t digit) { return digit != 0; });
  lowest_ = digits_.empty() ? 0 : lowest_ + static_cast<int>(first - digits_.begin());
  digits_.erase(digits_.begin(), first);
  additions_ = 0;
}

Exact::Number WideSum::number() const {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const auto [nans, positive, negative] = specials_;
  if (nans != 0 || (positive != 0 && negative != 0)) return {0, 0, std::numeric_limits<double>::quiet_NaN()};
  if (positive != 0 || negative != 0) return {0, 0, positive != 0 ? kInfinity : -kInfinity};
  Exact::Number result{0, kDigitBits * lowest_};
  for (std::size_t i = digits_.size(); i-- > 0;) {
    result.mantissa *= std::uint64_t{1} << kDigitBits;
    result.mantissa += digits_[i];
  }
  return result;
}

void WideSum::save(Writer& writer) {
  carry();
  const bool special = specials_ != decltype(specials_){};
  writer.write_count(2 * digits_.size() + (special ? 1 : 0));
  if (special) writer.write(specials_);
  if (!digits_.empty()) writer.write_signed(lowest_);
  for (const std::int64_t digit : digits_) writer.write(static_cast<std::int32_t>(digit));
}

void WideSum::load(Reader& reader) {
  const std::uint64_t header = reader.read_count();
  if (header % 2 == 1) reader.read(specials_);
  if (header / 2 == 0) return;
  const std::int64_t lowest = reader.read_signed();
  Reader::require(header / 2 <= 2 * std::uint64_t{kFurthestDigit} && lowest >= -kFurthestDigit &&
                  lowest <= kFurthestDigit);
  lowest_ = static_cast<int>(lowest);
  for (std::uint64_t i = 0; i < header / 2; ++i) digits_.push_back(reader.read<std::int32_t>());
}

bool WideSum::add_as_doubles(FloatSum& sum) {
  carry();
  constexpr int kSafeDigit = 28;
  const int end = lowest_ + static_cast<int>(digits_.size());
  if (specials_ != decltype(specials_){} || lowest_ < -kSafeDigit || end > kSafeDigit) return false;
  for (int position = end - 1; position >= lowest_; --position) {
    const auto unit = std::bit_cast<double>(std::int64_t{1023 + kDigitBits * position} << 52);
    sum.add(static_cast<double>(digits_[static_cast<std::size_t>(position - lowest_)]) * unit);
  }
  return true;
}

}  // namespace lanefold
