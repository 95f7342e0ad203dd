/// Times as text, by the patterns of Java's DateTimeFormatter, in English.
#pragma once

#include <lanefold/builtins/calendar.hpp>
#include <lanefold/builtins/compiled.hpp>

namespace lanefold::builtins {

class TimePattern {
 public:
  struct Step {
    char letter;  ///< 0 for text that stands as it is.
    std::size_t count;
    std::string text;
  };

  explicit TimePattern(std::string_view pattern);

  std::span<const Step> steps() const { return steps_; }
  /// The result points into `buffer`.
  std::string_view write(std::int64_t instant, const Clock& clock, std::string& buffer) const;
  std::optional<std::int64_t> read(std::string_view text, std::int64_t per_second) const;
  void require_readable() const;
  int fraction_digits() const;

 private:
  void add_letters(char letter, std::size_t count);
  void add_text(char c);

  std::vector<Step> steps_;
  std::size_t most_bytes_ = 0;
};

/// (time, pattern)
class DateFormat {
 public:
  void open(const Context& context) {
    clock_ = Clock(context.arguments[0].type, *context.job);
    pattern_.open(context.arguments[1]);
  }
  std::string_view eval(std::int64_t time, std::string_view pattern) {
    return pattern_.of(pattern).write(time, clock_, buffer_);
  }
  bool eval_block(const BlockCall& call);

 private:
  Clock clock_;
  Compiled<TimePattern> pattern_;
  std::string buffer_;
};

/// (text, pattern). Text that does not fit the pattern gives NULL.
class ToTimestamp {
 public:
  static Type result_type(std::span<const Argument> arguments);
  void open(const Context& context);
  std::optional<std::int64_t> eval(std::string_view text, std::string_view pattern = kUsual) {
    return pattern_.of(pattern).read(text, per_second_);
  }
  bool eval_block(const BlockCall& call);

 private:
  struct Readable : TimePattern {
    explicit Readable(std::string_view pattern) : TimePattern(pattern) { require_readable(); }
  };
  static constexpr std::string_view kUsual = "yyyy-MM-dd[ HH:mm:ss[.SSS]]";

  Compiled<Readable> pattern_;
  std::int64_t per_second_ = 1;
};

}  // namespace lanefold::builtins
