// Usage: copier_driver JOB MOUNTS KEY_FILE PORT [MOUNT_TABLE WRITER_PATIENCE LONGEST_WRITE]

#include <fmt/core.h>

#include "copier/copier.hpp"

int main(int argc, char** argv) {
  using namespace swarmctl;
  const auto job = state::DecodeCopyJob(argc > 4 ? argv[1] : "");
  if (!job) {
    fmt::print(stderr, "{}\n", job.error().message);
    return 2;
  }
  copier::Options options{.mounts = argv[2],
                          .key_file = argv[3],
                          .port = static_cast<std::uint16_t>(std::stoi(argv[4])),
                          .listen_address = "127.0.0.1"};
  if (argc > 7) {
    options.mount_table = argv[5];
    options.writer_patience = ParseDuration(argv[6]).value();
    options.longest_write = ParseDuration(argv[7]).value();
  }
  return copier::Run(*job, options);
}
