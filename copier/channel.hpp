#pragma once

#include <functional>
#include <memory>
#include <string>

#include "copier/tls.hpp"
#include "copier/wire.hpp"

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

namespace swarmctl::copier {

// Messages over a connection. They travel in packets of whole messages, which are compressed only
// in time that would otherwise be spent waiting for the network or the rate limit.
class Channel {
 public:
  explicit Channel(Connection connection);

  template <class... Fields>
  void Send(Op op, const Fields&... fields) {
    AppendMessage(out_, op, fields...);
    if (out_.size() >= packet_size_) Flush();
  }
  void Flush();

  // The next message, whose fields must all be taken before the next call; or null if none came.
  Reader* Receive(Duration patience);

  // Says a last thing, and reads on until the other side has gone, so that it is never stuck.
  void SendAndLinger(Op op, std::string_view text);

  void SetLimit(std::int64_t bytes_per_second);
  // How long the caller must wait before it sends more.
  Duration Debt() const;

  std::uint64_t BytesSent() const { return bytes_sent_; }
  Duration TimeSending() const { return time_sending_; }

 private:
  struct Header {
    std::uint32_t size = 0;
    std::uint32_t unpacked_size = 0;  // Zero if it is not compressed.
  };

  bool Pack();

  Connection connection_;
  std::string out_;  // Begins with room for a header.
  std::string packed_;
  std::size_t packet_size_ = 0;
  std::shared_ptr<ZSTD_CCtx_s> packer_;
  Duration spare_time_{};
  int packets_to_skip_ = 0;
  std::int64_t limit_ = 0;
  Time paid_until_{};
  std::uint64_t bytes_sent_ = 0;
  Duration time_sending_{};

  Header header_;
  std::size_t received_ = 0;  // Of the header and the packet.
  std::string in_;
  std::string unpacked_;
  std::shared_ptr<ZSTD_DCtx_s> unpacker_;
  Reader reader_;
};

}  // namespace swarmctl::copier
