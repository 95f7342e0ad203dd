/// LIKE, and regular expressions in the syntax of RE2, which takes time linear in the text.
#pragma once

#include <memory>

#include <lanefold/builtins/compiled.hpp>
#include <lanefold/builtins/searching.hpp>

namespace re2 {
class RE2;
}

namespace lanefold::builtins {

class LikePattern {
 public:
  explicit LikePattern(std::string_view pattern, std::string_view escape = {});

  bool matches(std::string_view text) const {
    if (has_blanks_) return matches_with_blanks(text);
    const std::string& first = stretches_.front()[0];
    if (!StartsWith::eval(text, first)) return false;
    if (stretches_.size() == 1) return text.size() == first.size();
    text.remove_prefix(first.size());
    const std::string& last = stretches_.back()[0];
    if (!EndsWith::eval(text, last)) return false;
    text.remove_suffix(last.size());
    for (std::size_t i = 1; i + 1 < stretches_.size(); ++i) {
      const std::size_t found = find_text(text, stretches_[i][0]);
      if (found == std::string_view::npos) return false;
      text.remove_prefix(found + stretches_[i][0].size());
    }
    return true;
  }

  /// A text that every match has in it, between its first % and its last.
  std::string_view needed() const;
  /// Whether no more is asked for than that.
  bool asks_no_more() const;

 private:
  /// What stands between two %, as texts with a _ between each two.
  using Stretch = std::vector<std::string>;

  bool matches_with_blanks(std::string_view text) const;

  std::vector<Stretch> stretches_;
  bool has_blanks_ = false;
};

/// (text, pattern, escape)
class Like {
 public:
  void open(const Context& context);
  bool eval(std::string_view text, std::string_view pattern, std::string_view /*escape*/ = {}) {
    return pattern_.of(pattern, std::string_view(escape_)).matches(text);
  }
  bool eval_block(const BlockCall& call);

 private:
  PartFinder finder_;
  Compiled<LikePattern> pattern_;
  std::string escape_;
};

class ClassChain;

class Regex {
 public:
  explicit Regex(std::string_view pattern);

  bool is_found_in(std::string_view text) const;
  /// A group of the first match from byte `from` on, unless it takes no part in that.
  std::optional<std::string_view> find(std::string_view text, std::size_t from, int group);
  void require_group(std::int64_t group) const;
  bool may_match(std::string_view text) const {
    return needed_.empty() || find_text(text, needed_) != std::string_view::npos;
  }
  /// Null unless the pattern is one. It is made at the first call.
  ClassChain* chain();

 private:
  std::optional<std::shared_ptr<ClassChain>> chain_;
  std::shared_ptr<const re2::RE2> compiled_;
  std::string needed_;  ///< Every match has this in it, and a search for it costs far less.
};

/// (text, pattern): whether any part matches.
class Regexp {
 public:
  void open(const Context& context) { pattern_.open(context.arguments[1]); }
  bool eval(std::string_view text, std::string_view pattern) { return pattern_.of(pattern).is_found_in(text); }
  bool eval_block(const BlockCall& call);

 private:
  Compiled<Regex> pattern_;
};

/// (text, pattern, group)
class RegexpExtract {
 public:
  void open(const Context& context);
  std::optional<std::string_view> eval(std::string_view text, std::string_view pattern, std::int32_t group = 0) {
    return pattern_.of(pattern).find(text, 0, group);
  }
  bool eval_block(const BlockCall& call);

 private:
  Compiled<Regex> pattern_;
};

/// (text, pattern, replacement). As in Flink, the replacement is plain text.
class RegexpReplace {
 public:
  void open(const Context& context) { pattern_.open(context.arguments[1]); }
  std::string_view eval(std::string_view text, std::string_view pattern, std::string_view replacement);
  bool eval_block(const BlockCall& call);

 private:
  /// `find(from)` gives the next match.
  std::string_view replaced(std::string_view text, std::string_view replacement, bool is_padded, auto find);

  Compiled<Regex> pattern_;
  TextBuffer buffer_;
};

}  // namespace lanefold::builtins
