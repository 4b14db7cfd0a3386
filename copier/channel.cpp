#include "copier/channel.hpp"

#include <zstd.h>
#include <algorithm>

#include "copier/reporter.hpp"

namespace swarmctl::copier {
namespace {

constexpr std::size_t kUsualPacket = 256 << 10;
constexpr std::size_t kLargestPacket = 4 << 20;
constexpr Duration kMostSpareTime = std::chrono::milliseconds(200);

}  // namespace

Channel::Channel(Connection connection)
    : connection_(std::move(connection)),
      out_(sizeof(Header), '\0'),
      packet_size_(kUsualPacket),
      packer_(ZSTD_createCCtx(), ZSTD_freeCCtx),
      unpacker_(ZSTD_createDCtx(), ZSTD_freeDCtx) {}

void Channel::SetLimit(std::int64_t bytes_per_second) {
  limit_ = std::max<std::int64_t>(bytes_per_second, 0);
  packet_size_ =
      limit_ > 0 ? std::clamp<std::size_t>(limit_ / 10, 1024, kUsualPacket) : kUsualPacket;
  paid_until_ = Now();
}

Duration Channel::Debt() const { return limit_ > 0 ? paid_until_ - Now() : Duration{}; }

bool Channel::Pack() {
  // A single wait is often chance.
  if (limit_ == 0 && spare_time_ < kMostSpareTime / 4) return false;
  if (packets_to_skip_ > 0) {
    --packets_to_skip_;
    return false;
  }
  const Time began = Now();
  const auto plain = std::string_view(out_).substr(sizeof(Header));
  // Zstandard fails if it cannot save a tenth.
  packed_.resize(sizeof(Header) + plain.size() * 9 / 10);
  const auto size =
      ZSTD_compressCCtx(packer_.get(), packed_.data() + sizeof(Header),
                        packed_.size() - sizeof(Header), plain.data(), plain.size(), 1);
  spare_time_ -= Now() - began;
  if (ZSTD_isError(size) != 0) {
    if (plain.size() > 4096) packets_to_skip_ = 8;
    return false;
  }
  packed_.resize(sizeof(Header) + size);
  return true;
}

void Channel::Flush() {
  if (out_.size() == sizeof(Header)) return;
  const Time began = Now();
  const bool packed = Pack();
  std::string& packet = packed ? packed_ : out_;
  const Header header{static_cast<std::uint32_t>(packet.size() - sizeof(Header)),
                      static_cast<std::uint32_t>(packed ? out_.size() - sizeof(Header) : 0)};
  std::memcpy(packet.data(), &header, sizeof header);
  spare_time_ = std::clamp(spare_time_ + connection_.Write(packet), Duration{}, kMostSpareTime);
  bytes_sent_ += packet.size();
  if (limit_ > 0)
    paid_until_ = std::max(paid_until_, began - std::chrono::milliseconds(50)) +
                  Duration(static_cast<std::int64_t>(packet.size()) * 1'000'000'000 / limit_);
  out_.resize(sizeof(Header));
  time_sending_ += Now() - began;
}

Reader* Channel::Receive(Duration patience) {
  if (!reader_.AtEnd()) return &reader_;
  while (received_ < sizeof header_) {
    const auto got = connection_.Read(reinterpret_cast<char*>(&header_) + received_,
                                      sizeof header_ - received_, patience);
    if (got == 0) return nullptr;
    received_ += got;
  }
  Expect(header_.size > 0 && std::max(header_.size, header_.unpacked_size) <= kLargestPacket,
         "a packet of an impossible size");
  if (in_.size() < header_.size) in_.resize(header_.size);
  for (auto at = received_ - sizeof header_; at < header_.size; at = received_ - sizeof header_) {
    const auto got = connection_.Read(in_.data() + at, header_.size - at, patience);
    if (got == 0) return nullptr;
    received_ += got;
  }
  received_ = 0;
  reader_ = Reader({in_.data(), header_.size});
  if (header_.unpacked_size > 0) {
    unpacked_.resize(header_.unpacked_size);
    Expect(ZSTD_decompressDCtx(unpacker_.get(), unpacked_.data(), unpacked_.size(), in_.data(),
                               header_.size) == unpacked_.size(),
           "a packet that cannot be unpacked");
    reader_ = Reader(unpacked_);
  }
  return &reader_;
}

void Channel::SendAndLinger(Op op, std::string_view text) {
  try {
    Send(op, text);
    Flush();
    in_.resize(kUsualPacket);
    while (true) connection_.Read(in_.data(), in_.size(), std::chrono::seconds(60));
  } catch (const Lost&) {
    return;
  }
}

}  // namespace swarmctl::copier
