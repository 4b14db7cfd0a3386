#pragma once

#include <string>
#include <string_view>

namespace swarmctl::operations {

// The person or the script that runs a command. An operation has no other way to reach them.
class Console {
 public:
  virtual ~Console() = default;

  // Progress, which is printable already. It is left out beside JSON.
  virtual void Say(std::string_view text) = 0;
  // One line that must be seen in any case.
  virtual void Complain(std::string_view message) = 0;
  // Yes if there is nobody to ask.
  virtual bool Confirm(std::string_view consequences, std::string_view question) = 0;
  // From the first call on, an interrupt no longer ends the process, so that the operation can
  // leave Swarm in order.
  virtual bool Interrupted() = 0;
  // One that no other run of a command has.
  virtual std::string UniqueName() = 0;
};

}  // namespace swarmctl::operations
