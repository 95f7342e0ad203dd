/// Each ISA's loops over bits and offsets, against one bit or one number at a time.
#include <lanefold/row_loops.hpp>

#include "support/support.hpp"

namespace lanefold::test {
namespace {

TEST_CASE("bits are packed, unpacked, listed and counted alike on every ISA") {
  Random random(1);
  for (const Isa isa : supported_isas()) {
    for (const std::size_t rows : {0U, 1U, 15U, 63U, 64U, 65U, 200U, 1023U, 1024U}) {
      for (const std::uint64_t percent : {0U, 3U, 50U, 100U}) {
        INFO(to_string(isa), ", ", rows, " rows, ", percent, "% set");
        const RowLoops& loops = row_loops(isa);
        std::array<std::int8_t, kBlockRows> signs{};
        std::vector<std::uint32_t> set;
        for (std::uint32_t row = 0; row < rows; ++row) {
          if (below(random, 100) >= percent) continue;
          signs[row] = static_cast<std::int8_t>(row % 3 == 0 ? -1 : 1);
          set.push_back(5000 + row);
        }
        RowBits bits{};
        loops.pack_bits(signs.data(), rows, bits.data());
        for (std::size_t row = rows; row < kBlockRows; ++row) bits[row / 64] |= std::uint64_t{1} << (row % 64);
        CHECK(loops.count_rows(bits.data(), rows) == set.size());
        std::vector<std::uint32_t> listed(kBlockRows);
        listed.resize(loops.list_rows(bits.data(), rows, listed.data(), 5000));
        CHECK((listed == set));
        std::array<std::int8_t, kBlockRows> bytes{};
        loops.unpack_bits(bits.data(), rows, bytes.data());
        CHECK(
            std::equal(signs.begin(), signs.begin() + rows, bytes.begin(), [](int a, int b) { return (a & 1) == b; }));
      }
    }
  }
}

TEST_CASE_TEMPLATE("one bad offset or index is found wherever it lies, on every ISA", T, std::int32_t, std::int64_t) {
  for (const Isa isa : supported_isas()) {
    const RowLoops& loops = row_loops(isa);
    std::vector<T> rising(101);
    for (std::size_t i = 0; i < rising.size(); ++i) rising[i] = static_cast<T>(10 + i / 2);
    CHECK(loops.ascend(rising.data(), sizeof(T), 100));
    CHECK(loops.largest(rising.data(), sizeof(T), 100) == 59);
    for (std::size_t place = 0; place <= 100; ++place) {
      std::vector<T> bad = rising;
      bad[place] = place == 0 ? 11 : 9;
      CHECK_FALSE(loops.ascend(bad.data(), sizeof(T), 100));
      bad[place] = std::numeric_limits<T>::min();
      CHECK_FALSE(loops.ascend(bad.data(), sizeof(T), 100));
      CHECK(loops.largest(bad.data(), sizeof(T), 101) == std::uint64_t{1} << (8 * sizeof(T) - 1));
    }
  }
}

TEST_CASE_TEMPLATE("listed numbers are marked on every ISA", T, std::int8_t, std::int16_t, std::int32_t, std::int64_t) {
  const std::vector<T> items{std::numeric_limits<T>::min(), -1, 3, 4, 9, std::numeric_limits<T>::max()};
  std::vector<T> numbers(1021);
  for (std::size_t row = 0; row < numbers.size(); ++row)
    numbers[row] = row % 3 == 0 ? items[row / 3 % 6] : static_cast<T>(std::uint64_t{row % 10} << row % 64);
  for (const Isa isa : supported_isas()) {
    for (const std::size_t count : {1U, 4U, 6U}) {
      std::vector<std::uint8_t> marks(numbers.size(), 1);
      row_loops(isa).mark_listed(numbers.data(), sizeof(T), numbers.size(), items.data(), count, marks.data());
      CHECK(std::ranges::equal(marks, numbers, {}, {},
                               [&](T x) { return std::ranges::count(std::span(items).first(count), x); }));
    }
  }
}

TEST_CASE_TEMPLATE("texts are cut and searched alike on every ISA", Offset, std::int32_t, std::int64_t) {
  Random random(2);
  std::string text;
  while (text.size() < kBlockRows + 2) text += "ab\xE9"[below(random, 3)];
  std::vector<Offset> offsets{7};
  while (offsets.size() < 100) offsets.push_back(offsets.back() + static_cast<Offset>(below(random, 10)));
  for (const Isa isa : supported_isas()) {
    std::vector<std::string_view> cut(offsets.size() - 1);
    row_loops(isa).cut_texts(offsets.data(), sizeof(Offset), cut.size(), text.data(), cut.data());
    for (std::size_t i = 0; i < cut.size(); ++i)
      CHECK(cut[i] == std::string_view(text.data() + offsets[i] - 7, text.data() + offsets[i + 1] - 7));
    for (const std::size_t places : {1U, 61U, 64U, 1023U, 1024U}) {
      RowBits found{};
      RowBits expected{};
      row_loops(isa).mark_ends(text.data(), places, "a_\xE9", found.data());
      for (std::size_t i = 0; i < places; ++i)
        expected[i / 64] |= std::uint64_t{text[i] == 'a' && text[i + 2] == '\xE9'} << i % 64;
      CHECK((found == expected));
    }
  }
}

}  // namespace
}  // namespace lanefold::test
