#pragma once

#include <string>
#include <string_view>

namespace swarmctl::clients {

struct ProgramOutput {
  std::string out;
  std::string errors;
  std::string both;  // In the order in which they came.
};

// Takes apart the frames in which the Engine sends a program's two streams.
ProgramOutput SplitStreams(std::string_view frames);

}  // namespace swarmctl::clients
