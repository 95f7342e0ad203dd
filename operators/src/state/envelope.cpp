#include "state/envelope.hpp"

#include <atomic>

#include <lanefold/archive.hpp>

#include "groups/text_hash.hpp"

namespace lanefold {
namespace {

constexpr std::size_t kHeaderBytes = 8 + sizeof(kStateFormat) + sizeof(std::uint64_t);
constexpr std::size_t kChecksumBytes = sizeof(std::uint64_t);

std::uint64_t checksum(std::string_view bytes, const Crew& crew) {
  std::atomic<std::uint64_t> sum = 0;
  crew.for_each_stretch(
      bytes.size(), [&](std::size_t first, std::size_t size) { sum += TextHash{}(bytes.substr(first, size), first); });
  return sum;
}

}  // namespace

std::string seal(std::string_view mark, std::span<const std::string_view> payload, const Crew& crew) {
  std::uint64_t size = 0;
  for (const std::string_view piece : payload) size += piece.size();
  Writer fields;
  fields.write(std::pair(kStateFormat, size));
  const std::string room(kChecksumBytes, 0);
  std::vector<std::string_view> pieces{mark, fields.bytes(), room};
  pieces.insert(pieces.end() - 1, payload.begin(), payload.end());
  std::string bytes = crew.joined(pieces);
  store(&bytes[kHeaderBytes + size], 0, checksum({bytes.data(), kHeaderBytes + size}, crew));
  return bytes;
}

std::string_view unseal(std::string_view mark, std::string_view bytes, const Crew& crew) {
  if (!mark.starts_with(bytes.substr(0, mark.size()))) throw Error("it is not lanefold's saved state");
  if (bytes.size() < kHeaderBytes + kChecksumBytes) throw Error("it is cut short");
  Reader reader(bytes.substr(mark.size()));
  const auto version = reader.read<std::uint32_t>();
  if (version == 0 || version > kStateFormat) {
    throw Error("it has format version " + std::to_string(version) + ", and this release reads up to version " +
                std::to_string(kStateFormat));
  }
  const auto size = reader.read<std::uint64_t>();
  if (size > reader.rest().size() - kChecksumBytes) throw Error("it is cut short");
  const std::string_view payload = reader.read_raw(size);
  const std::string_view summed = bytes.substr(0, kHeaderBytes + size);
  if (reader.read<std::uint64_t>() != (version == 1 ? TextHash{}(summed) : checksum(summed, crew)))
    throw Error("it is corrupt: its checksum does not match");
  if (!reader.rest().empty()) throw Error("it is corrupt: bytes follow its end");
  return payload;
}

}  // namespace lanefold
