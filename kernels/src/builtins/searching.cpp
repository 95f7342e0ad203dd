#include <lanefold/builtins/searching.hpp>

#include <numeric>

#include "text_words.hpp"

namespace lanefold::builtins {
namespace {

/// Tests for a short part with one word of each string, at the place that `skipped(size, part's size)` gives.
bool has_short_part(const BlockCall& call, auto skipped) {
  const std::string_view part = constant_text(call, 1).value_or("");
  if (part.empty() || part.size() > 8 || !call.arguments[0].contiguous || !call.arguments[0].padded) return false;
  const std::uint64_t wanted = short_word(part.data(), part.size());
  const std::uint64_t mask = ~std::uint64_t{0} >> (64 - 8 * part.size());
  const auto* const texts = static_cast<const std::string_view*>(call.arguments[0].values);
  auto* const out = static_cast<std::uint8_t*>(call.out->extend(call.rows));
#pragma GCC unroll 4
  for (std::size_t row = 0, rows = call.rows, size = part.size(); row < rows; ++row) {
    const std::string_view text = texts[row];
    const auto word = load<std::uint64_t>(text.data() + skipped(text.size(), size));
    out[row] = static_cast<std::uint8_t>(int{text.size() >= size} & int{(word & mask) == wanted});
  }
  call.out->apply_validity(call.wanted, call.rows);
  return true;
}

}  // namespace

bool StartsWith::eval_block(const BlockCall& call) {
  return has_short_part(call, [](std::size_t /*text*/, std::size_t /*part*/) { return 0; });
}

bool EndsWith::eval_block(const BlockCall& call) {
  return has_short_part(call, [](std::size_t text, std::size_t part) { return std::max(text, part) - part; });
}

std::string_view Replace::eval(std::string_view text, std::string_view part, std::string_view replacement) {
  std::size_t found = find_text(text, part);
  if (found == std::string_view::npos) return text;
  buffer_.clear();
  while (found != std::string_view::npos) {
    buffer_.add(text.substr(0, found));
    buffer_.add(replacement);
    text.remove_prefix(found + part.size());
    if (text.empty()) break;
    found = part.empty() ? first_code_point(text).size() : find_text(text, part);
  }
  buffer_.add(text);
  return buffer_.text();
}

std::span<const std::uint32_t> Replace::choose_places(const BlockCall& call, std::size_t size) {
  const std::string_view all = whole_text(call.arguments[0], call.rows);
  std::uint64_t* const bits = finder_.bits().data();
  // A part may not reach into the next string.
  for (std::size_t row = 0; size > 1 && row < call.rows; ++row) {
    const auto text = call.get<std::string_view>(0, row);
    const std::size_t count = std::min(size - 1, text.size());
    const std::size_t first = static_cast<std::size_t>(text.data() - all.data()) + text.size() - count;
    const UInt128 mask = UInt128{(std::uint64_t{1} << count) - 1} << first % 64;
    bits[first / 64] &= ~static_cast<std::uint64_t>(mask);
    bits[first / 64 + 1] &= ~static_cast<std::uint64_t>(mask >> 64);
  }
  const std::span found = finder_.places();
  if (size == 1) return found;
  // Nor may it overlap the one before.
  std::size_t count = 0;
  for (std::size_t free = 0; const std::uint32_t place : found) {
    if (place < free) [[unlikely]] {
      bits[place / 64] ^= std::uint64_t{1} << place % 64;
      continue;
    }
    found[count++] = place;
    free = place + size;
  }
  return found.first(count);
}

// The block's strings are rewritten as one text. Each then ends later by what was replaced before its end.
bool Replace::eval_block(const BlockCall& call) {
  const std::optional<std::string_view> replacement = constant_text(call, 2);
  if (!replacement || replacement->size() > kTextPadding || !call.arguments[0].padded || !finder_.start(call, 0, 1))
    return false;
  const std::size_t size = call.get<std::string_view>(1, 0).size();
  const std::string_view all = whole_text(call.arguments[0], call.rows);
  const std::span<const std::uint32_t> places = choose_places(call, size);

  const std::span<const std::uint64_t> bits = finder_.bits();
  before_.resize(bits.size());
  std::transform_exclusive_scan(bits.begin(), bits.end(), before_.begin(), 0U, std::plus(), count_bits);
  std::array<std::uint32_t, kBlockRows> ends;
  for (std::size_t row = 0; row < call.rows; ++row) {
    const auto text = call.get<std::string_view>(0, row);
    const std::size_t end = static_cast<std::size_t>(text.data() - all.data()) + text.size();
    const std::size_t replaced = before_[end / 64] + count_bits(bits[end / 64] & ((std::uint64_t{1} << end % 64) - 1));
    ends[row] = static_cast<std::uint32_t>(end + replaced * (replacement->size() - size));
  }

  std::array<char, kTextPadding> padded{};
  const std::string_view inserted(padded.data(), replacement->copy(padded.data(), padded.size()));
  char* out = call.out->extend_texts({ends.data(), call.rows});
  std::size_t done = 0;
  for (const std::uint32_t place : places) {
    out = copy_padded_text(copy_padded_text<2>(out, {all.data() + done, place - done}), inserted);
    done = place + size;
  }
  copy_text(out, all.substr(done));
  call.out->apply_validity(call.wanted, call.rows);
  return true;
}

bool Position::eval_block(const BlockCall& call) {
  if (call.arguments.size() > 2 || !all_ascii(call.arguments.last(1), call.rows) || !finder_.start(call, 1, 0))
    return false;
  return call.write<std::int32_t>([&, part = call.get<std::string_view>(0, 0)](std::size_t row) {
    return static_cast<std::int32_t>(finder_(call.get<std::string_view>(1, row), part) + 1);
  });
}

bool SplitIndex::eval_block(const BlockCall& call) {
  return finder_.start(call, 0, 1) && call.write<std::string_view>([&](std::size_t row) {
    return piece(call.get<std::string_view>(0, row), call.get<std::string_view>(1, row), call.get<std::int32_t>(2, row),
                 finder_);
  });
}

bool Split::eval_block(Rows& out, const BlockCall& call) {
  if (!finder_.start(call, 0, std::string_view(" ")) || !all_ascii(call.arguments, call.rows)) return false;
  Room<std::string_view, kBlockRows> words;
  std::array<std::uint32_t, kBlockRows> tags;
  std::size_t count = 0;
  std::size_t room = std::min(out.room(), kBlockRows);
  const auto give_words = [&](std::size_t size) __attribute__((noinline)) {
    write_results<std::string_view>(out.columns[0], size, nullptr, [&](std::size_t i) { return words[i]; });
    void* const lengths = out.columns[1].extend(size);
    for (std::size_t i = 0; i < size; ++i) store(lengths, i, static_cast<std::int32_t>(words[i].size()));
    out.end_rows({tags.data(), size});
    return std::min(out.room(), kBlockRows);
  };
  const char* const all = call.get<std::string_view>(0, 0).data();
  const std::uint32_t* space = finder_.places().data();
  for (std::uint32_t row = 0; row < call.rows; ++row) {
    const auto text = call.get<std::string_view>(0, row);
    const char* start = text.data();
    const auto end = static_cast<std::uint32_t>(start + text.size() - all);
    const auto add_word = [&](std::uint32_t until) {
      words[count] = {std::exchange(start, all + until + 1), all + until};
      tags[count] = row;
      if (++count == room) [[unlikely]]
        room = give_words(std::exchange(count, 0));
    };
    if (text.empty() || !has_row(call.wanted, row)) {
      while (*space < end) ++space;
      continue;
    }
    for (; *space < end; ++space) add_word(*space);
    add_word(end);
  }
  give_words(count);
  return true;
}

}  // namespace lanefold::builtins
