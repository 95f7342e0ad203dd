#include <lanefold/builtins/patterns.hpp>

#include <re2/re2.h>

#include <ranges>

#include <lanefold/tokens.hpp>

#include "class_chain.hpp"

namespace lanefold::builtins {
namespace {

/// What is left of the text after the stretch, if it starts with that.
std::optional<std::string_view> after_stretch(std::string_view text, std::span<const std::string> stretch) {
  for (const std::string& part : stretch) {
    if (&part != stretch.data()) {
      if (text.empty()) return std::nullopt;
      text.remove_prefix(first_code_point(text).size());
    }
    if (!StartsWith::eval(text, part)) return std::nullopt;
    text.remove_prefix(part.size());
  }
  return text;
}

std::optional<std::string_view> before_stretch(std::string_view text, std::span<const std::string> stretch) {
  for (const std::string& part : stretch | std::views::reverse) {
    if (&part != &stretch.back()) {
      if (text.empty()) return std::nullopt;
      text.remove_suffix(last_code_point(text).size());
    }
    if (!EndsWith::eval(text, part)) return std::nullopt;
    text.remove_suffix(part.size());
  }
  return text;
}

std::optional<std::string_view> after_first_stretch(std::string_view text, std::span<const std::string> stretch) {
  for (std::size_t found = 0; (found = find_text(text, stretch[0])) != std::string_view::npos;) {
    text.remove_prefix(found);
    if (const auto rest = after_stretch(text, stretch); rest || text.empty()) return rest;
    text.remove_prefix(first_code_point(text).size());
  }
  return std::nullopt;
}

/// The plain characters that a pattern starts with. With a | in it, a match might do without them.
std::string plain_start(std::string_view pattern) {
  if (pattern.contains('|')) return {};
  if (pattern.starts_with('^')) pattern.remove_prefix(1);
  std::string_view plain = pattern.substr(0, pattern.find_first_of("\\.^$*+?()[]{}"));
  // Whatever follows might repeat the last character no times.
  if (plain.size() < pattern.size()) plain.remove_suffix(last_code_point(plain).size());
  return std::string(plain);
}

ClassChain* chain_of(Compiled<Regex>& pattern) {
  return pattern.literal() == nullptr ? nullptr : pattern.literal()->chain();
}

}  // namespace

LikePattern::LikePattern(std::string_view pattern, std::string_view escape) : stretches_{{""}} {
  for (std::string_view rest = pattern; !rest.empty(); rest.remove_prefix(first_code_point(rest).size())) {
    std::string_view next = first_code_point(rest);
    if (next == escape) {
      rest.remove_prefix(next.size());
      next = first_code_point(rest);
      if (next != "%" && next != "_" && next != escape)
        throw Error("in the pattern " + quote(pattern) + ", the escape must stand before %, _ or itself");
      stretches_.back().back() += next;
    } else if (next == "%") {
      stretches_.push_back({""});
    } else if (next == "_") {
      stretches_.back().emplace_back();
      has_blanks_ = true;
    } else {
      stretches_.back().back() += next;
    }
  }
}

bool LikePattern::matches_with_blanks(std::string_view text) const {
  std::optional<std::string_view> rest = after_stretch(text, stretches_.front());
  if (!rest || stretches_.size() == 1) return rest == "";
  rest = before_stretch(*rest, stretches_.back());
  for (std::size_t i = 1; rest && i + 1 < stretches_.size(); ++i) rest = after_first_stretch(*rest, stretches_[i]);
  return rest.has_value();
}

std::string_view LikePattern::needed() const {
  if (stretches_.size() < 3) return {};
  auto inner = std::span(stretches_).subspan(1, stretches_.size() - 2) | std::views::join;
  std::string_view longest;
  for (const std::string& part : inner) {
    if (part.size() > longest.size()) longest = part;
  }
  return longest;
}

bool LikePattern::asks_no_more() const {
  return !has_blanks_ && stretches_.size() == 3 && stretches_.front()[0].empty() && stretches_.back()[0].empty();
}

bool Like::eval_block(const BlockCall& call) {
  const LikePattern* const pattern = pattern_.literal();
  if (pattern == nullptr || !finder_.start(call, 0, pattern->needed())) return false;
  const auto has_needed = [&, needed = pattern->needed()](std::size_t row) {
    return finder_(call.get<std::string_view>(0, row), needed) != std::string_view::npos;
  };
  if (pattern->asks_no_more()) return call.write<bool>(has_needed);
  return call.write<bool>(
      [&](std::size_t row) { return has_needed(row) && pattern->matches(call.get<std::string_view>(0, row)); });
}

void Like::open(const Context& context) {
  if (context.arguments.size() > 2) {
    const Value escape = context.arguments[2].literal.value_or(Value());
    if (escape.is_null() || count_code_points(escape.get<std::string>()) != 1)
      throw Error("the escape must be a literal of one character");
    escape_ = escape.get<std::string>();
  }
  pattern_.open(context.arguments[1], std::string_view(escape_));
}

Regex::Regex(std::string_view pattern)
    : compiled_(std::make_shared<const RE2>(re2::StringPiece(pattern.data(), pattern.size()), RE2::Quiet)),
      needed_(plain_start(pattern)) {
  if (!compiled_->ok())
    throw Error(quote(pattern) + " is not a regular expression of RE2: " + quote(compiled_->error()));
}

ClassChain* Regex::chain() {
  if (!chain_) {
    std::optional<ClassChain> parsed = ClassChain::of(compiled_->pattern());
    chain_ = parsed ? std::make_shared<ClassChain>(std::move(*parsed)) : nullptr;
  }
  return chain_->get();
}

bool Regex::is_found_in(std::string_view text) const {
  return may_match(text) && compiled_->Match({text.data(), text.size()}, 0, text.size(), RE2::UNANCHORED, nullptr, 0);
}

void Regex::require_group(std::int64_t group) const {
  if (group < 0 || group > compiled_->NumberOfCapturingGroups())
    throw Error(quote(compiled_->pattern()) + " has no group " + std::to_string(group));
}

std::optional<std::string_view> Regex::find(std::string_view text, std::size_t from, int group) {
  require_group(group);
  if (!may_match(text.substr(from))) return std::nullopt;
  if (text.empty()) text = "";  // A group that takes no part is told by its null pointer.
  thread_local std::vector<re2::StringPiece> groups;
  groups.resize(static_cast<std::size_t>(group) + 1);
  const bool found =
      compiled_->Match({text.data(), text.size()}, from, text.size(), RE2::UNANCHORED, groups.data(), group + 1);
  if (!found || groups.back().data() == nullptr) return std::nullopt;
  return std::string_view(groups.back().data(), groups.back().size());
}

bool Regexp::eval_block(const BlockCall& call) {
  const ClassChain* const chain = chain_of(pattern_);
  return chain != nullptr && call.write<bool>([&, &regex = *pattern_.literal()](std::size_t row) {
    const auto text = call.get<std::string_view>(0, row);
    return chain->takes(text) ? regex.may_match(text) && chain->is_found_in(text) : regex.is_found_in(text);
  });
}

bool RegexpExtract::eval_block(const BlockCall& call) {
  ClassChain* const chain = chain_of(pattern_);
  int checked = 0;
  return chain != nullptr && call.write<std::string_view>([&, &regex = *pattern_.literal()](std::size_t row) {
    const auto text = call.get<std::string_view>(0, row);
    const int group = call.arguments.size() > 2 ? call.get<std::int32_t>(2, row) : 0;
    if (!chain->takes(text)) return regex.find(text, 0, group);
    if (group != checked) regex.require_group(checked = group);
    if (!regex.may_match(text)) return std::optional<std::string_view>();
    chain->scan(text);
    return chain->find(0, static_cast<std::size_t>(group));
  });
}

void RegexpExtract::open(const Context& context) {
  pattern_.open(context.arguments[1]);
  const Value pattern = context.arguments[1].literal.value_or(Value());
  const Value group = context.arguments.size() > 2 ? context.arguments[2].literal.value_or(Value()) : Value();
  if (!pattern.is_null() && !group.is_null())
    pattern_.of(pattern.get<std::string>()).require_group(group.get<std::int64_t>());
}

std::string_view RegexpReplace::replaced(std::string_view text, std::string_view replacement, bool is_padded,
                                         auto find) {
  std::optional<std::string_view> match = find(0);
  if (!match) return text;
  if (text.empty()) return replacement;
  buffer_.clear();
  std::size_t done = 0;
  const auto keep_until = [&](std::size_t end) {
    const std::string_view piece(text.data() + done, end - done);
    is_padded ? buffer_.add_padded(piece) : buffer_.add(piece);
  };
  while (match) {
    const auto start = static_cast<std::size_t>(match->data() - text.data());
    keep_until(start);
    buffer_.add(replacement);
    done = start + match->size();
    if (start == text.size()) break;
    match = find(done + (match->empty() ? first_code_point(text.substr(done)).size() : 0));
  }
  keep_until(text.size());
  return buffer_.text();
}

std::string_view RegexpReplace::eval(std::string_view text, std::string_view pattern, std::string_view replacement) {
  Regex& regex = pattern_.of(pattern);
  return replaced(text, replacement, false, [&](std::size_t from) { return regex.find(text, from, 0); });
}

bool RegexpReplace::eval_block(const BlockCall& call) {
  ClassChain* const chain = chain_of(pattern_);
  const bool is_padded = call.arguments[0].contiguous && call.arguments[0].padded;
  return chain != nullptr && call.write<std::string_view>([&, &regex = *pattern_.literal()](std::size_t row) {
    const auto text = call.get<std::string_view>(0, row);
    const auto replacement = call.get<std::string_view>(2, row);
    if (!chain->takes(text)) return eval(text, {}, replacement);
    if (!regex.may_match(text)) return text;
    chain->scan(text);
    return replaced(text, replacement, is_padded, [&](std::size_t from) { return chain->find(from, 0); });
  });
}

}  // namespace lanefold::builtins
