#include "state/envelope.hpp"

#include <lanefold/archive.hpp>

#include "groups/text_hash.hpp"

namespace lanefold {
namespace {

constexpr std::size_t kHeaderBytes = 8 + sizeof(kStateFormat) + sizeof(std::uint64_t);
constexpr std::size_t kChecksumBytes = sizeof(std::uint64_t);

}  // namespace

std::string seal(std::string_view mark, std::span<const std::string_view> payload) {
  std::uint64_t size = 0;
  for (const std::string_view piece : payload) size += piece.size();
  Writer fields;
  fields.write(std::pair(kStateFormat, size));
  std::string bytes;
  bytes.reserve(kHeaderBytes + size + kChecksumBytes);
  bytes.append(mark).append(fields.bytes());
  for (const std::string_view piece : payload) bytes.append(piece);
  fields.clear();
  fields.write(TextHash{}(bytes));
  bytes.append(fields.bytes());
  return bytes;
}

std::string_view unseal(std::string_view mark, std::string_view bytes) {
  if (!mark.starts_with(bytes.substr(0, mark.size()))) throw Error("it is not lanefold's saved state");
  if (bytes.size() < kHeaderBytes + kChecksumBytes) throw Error("it is cut short");
  Reader reader(bytes.substr(mark.size()));
  const auto version = reader.read<std::uint32_t>();
  if (version != kStateFormat) {
    throw Error("it has format version " + std::to_string(version) + ", and this release reads up to version " +
                std::to_string(kStateFormat));
  }
  const auto size = reader.read<std::uint64_t>();
  if (size > reader.rest().size() - kChecksumBytes) throw Error("it is cut short");
  const std::string_view payload = reader.read_raw(size);
  if (reader.read<std::uint64_t>() != TextHash{}(bytes.substr(0, kHeaderBytes + size)))
    throw Error("it is corrupt: its checksum does not match");
  if (!reader.rest().empty()) throw Error("it is corrupt: bytes follow its end");
  return payload;
}

}  // namespace lanefold
