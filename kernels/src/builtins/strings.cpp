#include <lanefold/builtins/strings.hpp>

#include <unicode/bytestream.h>
#include <unicode/casemap.h>
#include <unicode/utf16.h>
#include <unicode/utf8.h>

#include <charconv>

#include <lanefold/tokens.hpp>

namespace lanefold::builtins {
namespace {

using CaseMapping = void (*)(const char*, std::uint32_t, icu::StringPiece, icu::ByteSink&, icu::Edits*, UErrorCode&);

std::string_view change_case(CaseMapping mapping, std::string_view text, std::string& buffer) {
  buffer.clear();
  icu::StringByteSink<std::string> sink(&buffer);
  UErrorCode status = U_ZERO_ERROR;
  // The root locale, so that the machine's language changes nothing.
  mapping("", 0, {text.data(), narrow<std::int32_t>(std::ssize(text))}, sink, nullptr, status);
  if (U_FAILURE(status) != 0) throw Error(std::string("cannot change the case: ") + u_errorName(status));
  return buffer;
}

}  // namespace

std::string_view to_upper(std::string_view text, std::string& buffer) {
  return change_case(icu::CaseMap::utf8ToUpper, text, buffer);
}

std::string_view to_lower(std::string_view text, std::string& buffer) {
  return change_case(icu::CaseMap::utf8ToLower, text, buffer);
}

// NOLINTNEXTLINE(readability-function-cognitive-complexity): counts the inside of ICU's macro
std::uint32_t java_hash(std::string_view text) {
  std::uint32_t hash = 0;
  const std::int64_t size = std::ssize(text);
  for (std::int64_t at = 0; at < size;) {
    UChar32 code_point = 0;
    U8_NEXT_OR_FFFD(text.data(), at, size, code_point);
    if (U16_LENGTH(code_point) == 2) {
      hash = hash * 31 + U16_LEAD(code_point);
      code_point = U16_TRAIL(code_point);
    }
    hash = hash * 31 + static_cast<std::uint32_t>(code_point);
  }
  return hash;
}

void HashCode::open(const Context& context) {
  const std::string text = context.job_parameter("hashcode_factor", "12");
  std::int32_t factor = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), factor);
  if (parsed.ec != std::errc{} || parsed.ptr != text.data() + text.size()) {
    throw Error("the job parameter hashcode_factor must be an INT, but is " + quote(text));
  }
  factor_ = static_cast<std::uint32_t>(factor);
}

}  // namespace lanefold::builtins
