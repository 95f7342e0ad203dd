#include <lanefold/settings.hpp>

#include <charconv>

#include <lanefold/time_zone.hpp>
#include <lanefold/tokens.hpp>

namespace lanefold {
namespace {

std::size_t parse_count(std::string_view setting, std::string_view text) {
  std::size_t count = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), count);
  if (parsed.ec != std::errc{} || parsed.ptr != text.data() + text.size())
    throw Error(std::string(setting) + " must be a whole number, but is " + quote(text));
  return count;
}

}  // namespace

void apply_setting(Job& job, std::string_view setting, std::string_view value) {
  const std::string name(setting.substr(setting.find('.') + 1));
  if (setting == "backend") {
    job.backend = parse_backend(value);
  } else if (setting == "isa") {
    job.isa = parse_isa(value);
  } else if (setting == "time_zone") {
    TimeZone::named(value);
    job.time_zone = value;
  } else if (setting == "threads" || setting == "memory_limit") {
    (setting == "threads" ? job.threads : job.memory_limit) = parse_count(setting, value);
  } else if (setting.starts_with("parameter.") || setting.starts_with("file.")) {
    (setting.starts_with("file.") ? job.files : job.parameters)[name] = value;
  } else {
    throw Error("there is no setting " + quote(setting));
  }
}

}  // namespace lanefold
