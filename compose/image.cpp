#include "compose/image.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "base/text.hpp"
#include "compose/internal/characters.hpp"

namespace swarmctl::compose {
namespace {

constexpr std::string_view kHub = "docker.io";
constexpr std::size_t kLongestRepository = 255;
constexpr std::size_t kLongestTag = 128;

bool IsHex(std::string_view text) {
  return text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool IsDigest(std::string_view text) {
  const auto [algorithm, hex] = Cut(text, ':');
  if (!hex || !IsHex(*hex)) return false;
  return (algorithm == "sha256" && hex->size() == 64) ||
         (algorithm == "sha384" && hex->size() == 96) ||
         (algorithm == "sha512" && hex->size() == 128);
}

bool IsTag(std::string_view text) {
  return IsKeyName(text) && text.size() <= kLongestTag && text[0] != '.' && text[0] != '-';
}

// Runs of lower-case letters and digits, joined by ".", "_", "__" or any number of "-".
bool IsPathComponent(std::string_view text) {
  constexpr std::string_view kRun = "abcdefghijklmnopqrstuvwxyz0123456789";
  for (;;) {
    const auto run = text.find_first_not_of(kRun);
    if (text.empty() || run == 0) return false;
    if (run == std::string_view::npos) return true;
    text.remove_prefix(run);
    const auto joint = text.substr(0, text.find_first_of(kRun));
    const bool dashes = joint.find_first_not_of('-') == std::string_view::npos;
    if (!dashes && joint != "." && joint != "_" && joint != "__") return false;
    text.remove_prefix(joint.size());
  }
}

bool IsRegistry(std::string_view text) {
  if (const auto colon = text.rfind(':'); colon != std::string_view::npos && !text.ends_with(']')) {
    if (!IsDigits(text.substr(colon + 1))) return false;
    text = text.substr(0, colon);
  }
  if (text.size() > 2 && text.starts_with('[') && text.ends_with(']')) {
    return text.find_first_not_of("0123456789abcdefABCDEF:", 1) == text.size() - 1;
  }
  return std::ranges::all_of(Split(text, '.'), [](std::string_view label) {
    return IsKeyName(label) && label.find('_') == std::string_view::npos && label.front() != '-' &&
           label.back() != '-';
  });
}

// The first component of a name is a registry only if it could not be a user on Docker Hub.
bool LooksLikeRegistry(std::string_view text) {
  return text == "localhost" || text.find_first_of(".:") != std::string_view::npos ||
         ToLower(text) != text;
}

}  // namespace

std::string Image::Text() const {
  std::string text = registry == kHub ? repository : registry + "/" + repository;
  if (!tag.empty()) text += ":" + tag;
  if (!digest.empty()) text += "@" + digest;
  return text;
}

Result<Image> ParseImage(std::string_view text) {
  const auto bad = [&](std::string_view why) {
    return Error{fmt::format("{} is not an image reference: {}", Quote(text), why)};
  };
  Image image{.registry = std::string(kHub)};
  auto [name, digest] = Cut(text, '@');
  if (digest && !IsDigest(*digest)) return bad("the digest is malformed");
  image.digest = digest.value_or("");

  if (const auto [first, rest] = Cut(name, '/'); rest && LooksLikeRegistry(first)) {
    if (!IsRegistry(first) && !IsPathComponent(first)) return bad("the registry is malformed");
    if (first != "index.docker.io") image.registry = first;
    name = *rest;
  }
  auto [repository, tag] = Cut(name, ':');
  if (tag && !IsTag(*tag)) return bad("the tag is empty or malformed");
  image.tag = tag.value_or(digest ? "" : "latest");

  if (ToLower(repository) != repository) return bad("the name must be in lower case");
  if (repository.size() > kLongestRepository ||
      !std::ranges::all_of(Split(repository, '/'), IsPathComponent)) {
    return bad("the name is empty or malformed");
  }
  if (const auto [user, rest] = Cut(repository, '/');
      image.registry == kHub && user == "library" && rest && !Cut(*rest, '/').after) {
    repository = *rest;
  }
  image.repository = repository;
  return image;
}

bool IsImageId(std::string_view text) {
  return IsDigest(text) || (text.size() == 64 && IsHex(text));
}

bool SameImage(std::string_view wanted, std::string_view live) {
  const auto image = ParseImage(wanted);
  const std::string normal = image && !IsImageId(wanted) ? image->Text() : std::string(wanted);
  return live == normal || Cut(live, '@').before == normal;
}

}  // namespace swarmctl::compose
