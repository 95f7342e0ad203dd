#include <lanefold/builtins/json.hpp>

#include <simdjson.h>

#include <charconv>

#include <lanefold/tokens.hpp>

namespace lanefold::builtins {

/// The first checks the whole document. Only the second keeps the digits of a number.
struct JsonValue::Parsers {
  simdjson::dom::parser whole;
  simdjson::ondemand::parser lazy;
  std::string padded;
  std::array<char, 24> digits;

  std::optional<std::string_view> as_written(std::size_t size, const Path& path) {
    const auto bare = [](simdjson::simdjson_result<std::string_view> token) -> std::optional<std::string_view> {
      const std::string_view text = token.error() == simdjson::SUCCESS ? token.value_unsafe() : "";
      return text.substr(0, text.find_first_of(" \t\r\n"));
    };
    auto document = lazy.iterate(padded.data(), size, padded.size());
    const auto scalar = [&](auto& value) -> std::optional<std::string_view> {
      using enum simdjson::ondemand::json_type;
      simdjson::ondemand::json_type type = null;
      std::string_view text;
      if (value.type().get(type) != simdjson::SUCCESS || type == array || type == object || type == null)
        return std::nullopt;
      if (type != string) return bare(value.raw_json_token());
      return value.get_string().get(text) == simdjson::SUCCESS ? std::optional(text) : std::nullopt;
    };
    if (path.steps.empty()) return scalar(document);
    auto value = document.get_value();
    for (const auto& step : path.steps) {
      const auto* const name = std::get_if<std::string>(&step);
      value = name != nullptr ? value.find_field_unordered(*name) : value.get_array().at(std::get<std::size_t>(step));
    }
    return scalar(value);
  }
};

JsonValue::Path::Path(std::string_view text) {
  const auto require = [whole = text](bool holds) {
    if (!holds) throw Error(quote(whole) + " is not a path of one value, such as $.items[0]['unit price']");
  };
  // The modes differ only in whether a miss is an error, and an error gives NULL too.
  for (const std::string_view mode : {"lax ", "strict "}) {
    if (ascii_lower(text).starts_with(mode)) text.remove_prefix(mode.size());
  }
  require(text.starts_with('$'));
  for (text.remove_prefix(1); !text.empty();) {
    std::size_t end = 0;
    if (text.starts_with("['") || text.starts_with("[\"")) {
      end = text.find(std::string{text[1], ']'}, 2);
      require(end != std::string_view::npos);
      steps.emplace_back(std::string(text.substr(2, end - 2)));
      end += 2;
    } else if (text.starts_with('[')) {
      std::size_t index = 0;
      const auto parsed = std::from_chars(text.data() + 1, text.data() + text.size(), index);
      end = static_cast<std::size_t>(parsed.ptr - text.data()) + 1;
      require(parsed.ec == std::errc{} && text.substr(end - 1).starts_with(']'));
      steps.emplace_back(index);
    } else {
      end = std::min(text.find_first_of(".[*\"' ", 1), text.size());
      require(text.starts_with('.') && end > 1);
      steps.emplace_back(std::string(text.substr(1, end - 1)));
    }
    text.remove_prefix(end);
  }
}

void JsonValue::open(const Context& context) {
  path_.open(context.arguments[1]);
  parsers_ = std::make_shared<Parsers>();
}

std::optional<std::string_view> JsonValue::eval(std::string_view document, std::string_view path) {
  const Path& steps = path_.of(path);
  auto& [whole, lazy, padded, digits] = *parsers_;
  if (padded.size() < document.size() + simdjson::SIMDJSON_PADDING)
    padded.resize(document.size() + simdjson::SIMDJSON_PADDING);
  std::fill_n(copy_text(padded.data(), document), simdjson::SIMDJSON_PADDING, ' ');
  auto value = whole.parse(padded.data(), document.size(), false);
  if (value.error() == simdjson::MEMALLOC) throw std::bad_alloc();
  if (value.error() == simdjson::DEPTH_ERROR) fail("the JSON nests deeper than the limit of 1024");
  // A number too long for the first parser is still JSON.
  if (value.error() == simdjson::NUMBER_ERROR) return parsers_->as_written(document.size(), steps);
  for (const auto& step : steps.steps) {
    const auto* const name = std::get_if<std::string>(&step);
    value = name != nullptr ? value.at_key(*name) : value.at(std::get<std::size_t>(step));
  }
  if (value.error() != simdjson::SUCCESS) return std::nullopt;
  const simdjson::dom::element found = value.value_unsafe();
  using enum simdjson::dom::element_type;
  switch (found.type()) {
    case STRING: return found.get_string().value_unsafe();
    case BOOL: return found.get_bool().value_unsafe() ? "true" : "false";
    case INT64:
      return std::string_view(digits.data(),
                              std::to_chars(digits.begin(), digits.end(), found.get_int64().value_unsafe()).ptr);
    case UINT64:
    case DOUBLE: return parsers_->as_written(document.size(), steps);
    default: return std::nullopt;
  }
}

}  // namespace lanefold::builtins
