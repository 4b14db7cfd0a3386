// Prints the Swarm name of each service in the stack file on standard input.
#include <iostream>
#include <iterator>

#include "compose/convert.hpp"

int main() {
  const std::string text(std::istreambuf_iterator<char>(std::cin), {});
  const auto stack = swarmctl::compose::ConvertUnresolved(
      {.name = "demo", .files = {{"stdin", text}}, .directory = "/"});
  if (!stack) {
    std::cerr << stack.error().message << '\n';
    return 1;
  }
  for (const auto& service : stack->services) std::cout << service.name << '\n';
}
