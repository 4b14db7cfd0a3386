#include "clients/streams.hpp"

namespace swarmctl::clients {

ProgramOutput SplitStreams(std::string_view frames) {
  // A header is the stream's number, three zeros, and a big-endian length.
  constexpr std::size_t kHeader = 8;
  ProgramOutput output;
  while (frames.size() >= kHeader) {
    std::size_t length = 0;
    for (const char byte : frames.substr(4, 4)) {
      length = length << 8U | static_cast<unsigned char>(byte);
    }
    if (length > frames.size() - kHeader) return {.errors = "the output was cut short"};
    (frames[0] == 1 ? output.out : output.errors) += frames.substr(kHeader, length);
    output.both += frames.substr(kHeader, length);
    frames.remove_prefix(kHeader + length);
  }
  return output;
}

}  // namespace swarmctl::clients
