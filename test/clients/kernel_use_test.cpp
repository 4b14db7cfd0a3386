#include "clients/kernel_use.hpp"

#include <gmock/gmock.h>
#include <unistd.h>
#include <fstream>

namespace swarmctl::clients {
namespace {

class KernelUse : public testing::Test {
 protected:
  KernelUse() {
    Put("proc/meminfo", "MemTotal:  8000 kB\nMemFree: 1 kB\nMemAvailable:   5000 kB\n");
    Put("proc/stat", "cpu  100 0 50 9000 70 0 0 0 0 0\ncpu0 1 0 1 1 0 0 0 0 0 0\n");
  }
  void TearDown() override { std::filesystem::remove_all(root); }

  void Put(const std::string& file, std::string_view text) const {
    std::filesystem::create_directories((root / file).parent_path());
    std::ofstream(root / file) << text;
  }

  const std::filesystem::path root = testing::TempDir() + "kernel-" + std::to_string(getpid());
  KernelPaths paths{root / "cgroup", root / "proc"};
  const std::string id = "0000000000ab" + std::string(52, 'c');
};

TEST_F(KernelUse, ReadsVersion2UnderEitherDriver) {
  Put("cgroup/cgroup.controllers", "cpu memory\n");
  for (const auto& folder :
       {"cgroup/system.slice/docker-" + id + ".scope", "cgroup/docker/" + id}) {
    Put(folder + "/memory.current", "9000\n");
    Put(folder + "/memory.stat", "active_file 7\ninactive_file 1000\n");
    Put(folder + "/cpu.stat", "usage_usec 1000000\nuser_usec 1\n");
    const auto before = ReadKernelCounters(paths).value();
    Put(folder + "/cpu.stat", "usage_usec 6000000\nuser_usec 1\n");
    const auto report =
        UseBetween(before, ReadKernelCounters(paths).value(), std::chrono::seconds(10));
    EXPECT_EQ(report.containers.at(0xab).memory_bytes, 8000);
    EXPECT_EQ(report.containers.at(0xab).cpus, 0.5);
    EXPECT_EQ(report.node.memory_bytes, 3000 * 1024);
    std::filesystem::remove_all(root / folder);
  }
}

TEST_F(KernelUse, ReadsVersion1AndLeavesOutAContainerThatHasEnded) {
  Put("cgroup/memory/memory.stat", "");
  Put("cgroup/memory/docker/" + id + "/memory.usage_in_bytes", "9000\n");
  Put("cgroup/memory/docker/" + id + "/memory.stat", "inactive_file 1\ntotal_inactive_file 2000\n");
  Put("cgroup/cpuacct/docker/" + id + "/cpuacct.usage", "3000000000\n");
  Put("cgroup/memory/docker/" + std::string(64, 'd') + "/memory.stat", "");
  const auto counters = ReadKernelCounters(paths).value();
  ASSERT_EQ(counters.containers.size(), 1);
  EXPECT_EQ(counters.containers.at(0xab).memory_bytes, 7000);
  EXPECT_EQ(counters.containers.at(0xab).cpu_seconds, 3);
  paths.parent = "another";
  EXPECT_TRUE(ReadKernelCounters(paths).value().containers.empty());
}

TEST_F(KernelUse, NoCgroupsIsAnErrorAndNotZeroUse) {
  EXPECT_THAT(ReadKernelCounters(paths).error().message, testing::HasSubstr("has no cgroups"));
}

}  // namespace
}  // namespace swarmctl::clients
