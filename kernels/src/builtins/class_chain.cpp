#include "class_chain.hpp"

#include <re2/re2.h>

#include <charconv>
#include <numeric>

#include <lanefold/block.hpp>

namespace lanefold::builtins {

/// It finds only where classes end. RE2 says what is in them.
class ClassChain::Parser {
 public:
  explicit Parser(std::string_view pattern) : rest_(pattern) {}

  std::optional<ClassChain> parse() {
    chain_.is_at_start_ = take("^");
    std::vector<std::size_t> open_groups;
    chain_.groups_.emplace_back();
    while (!rest_.empty()) {
      if (take("(")) {
        // A group with no number may use the first's place, which is set last.
        open_groups.push_back(take("?:") ? 0 : chain_.groups_.size());
        if (open_groups.back() != 0) chain_.groups_.push_back({links_, links_});
      } else if (take(")")) {
        chain_.groups_[open_groups.back()][1] = links_;
        open_groups.pop_back();
      } else if (rest_ == "$") {
        chain_.is_at_end_ = take("$");
      } else if (const std::string_view atom = take_atom(); atom.empty() || !add_repeats(atom)) {
        return std::nullopt;
      }
    }
    chain_.groups_[0] = {0, links_};
    return std::move(chain_);
  }

 private:
  static constexpr std::size_t kMostLinks = 63;
  static constexpr std::size_t kAnyNumber = -1;

  bool take(std::string_view start) {
    const bool is_there = rest_.starts_with(start);
    rest_.remove_prefix(is_there ? start.size() : 0);
    return is_there;
  }

  bool take_character() {
    const bool is_escaped = take("\\");
    if (rest_.empty() || !is_ascii(rest_.substr(0, 1))) return false;
    const char c = rest_[0];
    rest_.remove_prefix(1);
    if (is_escaped && std::string_view("DSW").contains(c)) chain_.matches_only_ascii_ = false;
    return !is_escaped || std::string_view(R"(dswDSWfnrt\/.,:;^$*+-?()[]{}|#@"' )").contains(c);
  }

  /// Empty if none comes next.
  std::string_view take_atom() {
    const char* const start = rest_.data();
    if (rest_.starts_with('.') || rest_.starts_with("[^")) chain_.matches_only_ascii_ = false;
    if (take("[")) {
      take("^");
      do {  // NOLINT(cppcoreguidelines-avoid-do-while): a ] is a member if it comes first
        if (rest_.starts_with("[:") || !take_character()) return {};
      } while (!take("]"));
    } else if (std::string_view("^$*+?{|").contains(rest_[0]) || !take_character()) {
      return {};
    }
    return {start, rest_.data()};
  }

  /// RE2 takes a count with a leading zero, or with many digits, as plain text.
  std::optional<std::size_t> take_count() {
    std::size_t count = 0;
    const auto digits =
        static_cast<std::size_t>(std::from_chars(rest_.data(), rest_.data() + rest_.size(), count).ptr - rest_.data());
    if (digits == 0 || digits > (rest_[0] == '0' ? 1 : 2)) return std::nullopt;
    rest_.remove_prefix(digits);
    return count;
  }

  std::optional<std::array<std::size_t, 2>> take_bounds() {
    if (take("*")) return {{0, kAnyNumber}};
    if (take("+")) return {{1, kAnyNumber}};
    if (take("?")) return {{0, 1}};
    if (!take("{")) return {{1, 1}};
    const std::optional<std::size_t> fewest = take_count();
    const std::optional<std::size_t> most = !take(",") ? fewest : rest_.starts_with('}') ? kAnyNumber : take_count();
    if (!fewest || !most || !take("}")) return std::nullopt;
    return {{*fewest, *most}};
  }

  static std::array<bool, 128> members_of(std::string_view atom) {
    std::string others(128, 0);
    std::iota(others.begin(), others.end(), 0);
    if (atom.size() == 1 && atom != ".") {
      std::erase(others, atom[0]);
    } else {
      RE2::GlobalReplace(&others, std::string(atom) + "+", "");
    }
    std::array<bool, 128> members{};
    members.fill(true);
    for (const char c : others) members[static_cast<std::uint8_t>(c)] = false;
    return members;
  }

  bool add_repeats(std::string_view atom) {
    const auto bounds = take_bounds();
    if (!bounds) return false;
    const auto [fewest, most] = *bounds;
    const std::size_t count = most == kAnyNumber ? std::max<std::size_t>(fewest, 1) : most;
    if ((links_ += count) > kMostLinks) return false;
    const std::array<bool, 128> members = members_of(atom);
    const auto add = [](std::uint64_t& links, bool is_one) { links = (links | std::uint64_t{is_one}) << 1; };
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t c = 0; c < members.size(); ++c) add(chain_.members_[c], members[c]);
      add(chain_.optional_, i >= fewest);
      add(chain_.repeating_, most == kAnyNumber && i + 1 == count);
      chain_.first_ <<= 1;
    }
    return true;
  }

  std::string_view rest_;
  ClassChain chain_;
  std::size_t links_ = 0;
};

std::optional<ClassChain> ClassChain::of(std::string_view pattern) { return Parser(pattern).parse(); }

bool ClassChain::takes(std::string_view text) const {
  constexpr std::size_t kLongestAtStart = 48;  // RE2 reads no further than such a match goes.
  return text.size() <= (is_at_start_ ? kLongestAtStart : kLongestText) && (matches_only_ascii_ || is_ascii(text));
}

template <class Visit>
[[gnu::always_inline]] inline bool ClassChain::go_back(std::string_view text, Visit visit) const {
  const auto pass = [&, optional = optional_, repeating = repeating_, first = first_](auto has_optional) {
    // The links from which the rest matches. The carry runs up through those that may be left out.
    const auto with_skips = [&](std::uint64_t links) {
      const std::uint64_t entered = has_optional ? links << 1 & optional : 0;
      return links | entered | (((optional + entered) ^ optional) & optional);
    };
    const std::uint64_t may_end = is_at_end_ ? 0 : 1;
    const std::uint64_t later_start = is_at_start_ ? 0 : first;
    std::uint64_t ready = with_skips(1);
    std::uint64_t takers = 0;
    for (std::size_t place = text.size(); place > 0; --place) {
      if (visit(place, takers, (ready & later_start) != 0)) return true;
      takers = members_[static_cast<std::uint8_t>(text[place - 1])] & (ready << 1 | (ready & repeating));
      ready = with_skips(takers | may_end);
    }
    return visit(0, takers, (ready & first) != 0);
  };
  return optional_ == 0 ? pass(std::false_type()) : pass(std::true_type());
}

bool ClassChain::is_found_in(std::string_view text) const {
  return go_back(text, [](std::size_t /*place*/, std::uint64_t /*takers*/, bool starts) { return starts; });
}

void ClassChain::scan(std::string_view text) {
  text_ = text;
  std::size_t next = kNowhere;
  go_back(text, [&](std::size_t place, std::uint64_t takers, bool starts) {
    takers_[place] = takers;
    next ^= (next ^ place) & -std::size_t{starts};
    next_start_[place] = static_cast<std::uint8_t>(next);
    return false;
  });
}

std::optional<std::string_view> ClassChain::find(std::size_t from, std::size_t group) const {
  std::size_t place = next_start_[from];
  if (place == kNowhere) return std::nullopt;
  std::uint64_t link = first_;
  const auto follow = [&](std::size_t links) {
    for (; links > 0; --links, link >>= 1) {
      place += (takers_[place] & link) != 0 ? 1 : 0;
      while ((takers_[place] & link & repeating_) != 0) ++place;
    }
    return text_.data() + place;
  };
  const auto [start, end] = groups_[group];
  const char* const first = follow(start);
  return std::string_view(first, follow(end - start));
}

}  // namespace lanefold::builtins
