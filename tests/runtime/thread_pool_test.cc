#include "runtime/cpu/thread_pool.h"

#include <gtest/gtest.h>
#include <pthread.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xmmintrin.h>

#include <array>
#include <atomic>
#include <cfenv>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>

#include <gmock/gmock.h>
#include "runtime/cpu/cpu_quota.h"

namespace tangram::runtime {
namespace {

// The two blocks wait for each other, so one is on a thread of the pool. Returns what it saw.
template <typename Look>
auto seen_by_worker(Look look) {
  decltype(look()) seen = {};
  std::atomic<int> arrived = 0;
  const std::thread::id caller = std::this_thread::get_id();
  for_each_block(2, 2, [&](int64_t) {
    for (++arrived; arrived < 2;) std::this_thread::yield();
    if (std::this_thread::get_id() != caller) seen = look();
  });
  return seen;
}

TEST(ThreadPool, RunsEachBlockOnceAndEachWorkerAlone) {
  struct Job {
    std::array<int, 37> runs = {};
    std::array<std::atomic<int>, 4> busy = {};
    int64_t threads;
  };
  for (int round = 0; round < 2000; ++round) {
    Job job{.threads = 1 + round % 4};
    const Task task = [](void* context, int64_t block, int64_t worker) {
      Job& own = *static_cast<Job*>(context);
      ASSERT_LT(worker, own.threads);
      EXPECT_EQ(++own.busy[worker], 1);
      ++own.runs[block];
      --own.busy[worker];
    };
    parallel_for(task, &job, std::ssize(job.runs), job.threads);
    ASSERT_THAT(job.runs, testing::Each(1));
  }
}

TEST(ThreadPool, WorksInTheChildOfAFork) {
#if __has_feature(thread_sanitizer)
  GTEST_SKIP() << "TSan allows no new thread after such a fork";
#endif
  ASSERT_TRUE(seen_by_worker([] { return true; }));
  // Even of one that was made while the pool was busy.
  const pid_t child = seen_by_worker([] {
    const pid_t own = fork();
    if (own != 0) return own;
    alarm(60);
    _exit(seen_by_worker([] { return 7; }));
  });
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_TRUE(WIFEXITED(status) && WEXITSTATUS(status) == 7) << status;
}

TEST(ThreadPool, TakesNoSignalButForItsOwnFaults) {
  const auto blocked = [] {
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, nullptr, &mask);
    return mask;
  };
  const sigset_t theirs = seen_by_worker(blocked);
  const sigset_t ours = blocked();
  for (const int number : {SIGINT, SIGTERM, SIGUSR1, SIGALRM, SIGCHLD, SIGRTMIN}) {
    EXPECT_EQ(sigismember(&theirs, number), 1) << number;
    EXPECT_EQ(sigismember(&ours, number), 0) << number;
  }
  EXPECT_EQ(sigismember(&theirs, SIGSEGV), 0);
}

TEST(ThreadPool, FollowsTheFloatingPointModeOfEachCall) {
  const auto compute = [] {
    const volatile double one = 1;
    const volatile double tiny = 0x1p-1022;
    return std::array{one + tiny, tiny / 2, static_cast<double>(std::fegetround())};
  };
  const std::array<double, 3> usual = {1, 0x1p-1023, FE_TONEAREST};
  EXPECT_EQ(seen_by_worker(compute), usual);
  std::fenv_t before;
  std::fegetenv(&before);
  std::fesetround(FE_UPWARD);
  _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
  const auto unusual = seen_by_worker(compute);
  std::fesetenv(&before);
  EXPECT_EQ(unusual, (std::array<double, 3>{1 + 0x1p-52, 0, FE_UPWARD}));
  EXPECT_EQ(seen_by_worker(compute), usual);
}

TEST(ThreadPool, CountsOnlyTheProcessorsOfTheAffinityMask) {
  std::jthread([] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(available_threads(), 1);
  }).join();
}

TEST(ThreadPool, KeepsToItsLimit) {
  limit_threads(1);
  std::atomic<int64_t> workers = 0;
  parallel_for(
      [](void* sum, int64_t, int64_t worker) { *static_cast<decltype(workers)*>(sum) += worker; },
      &workers, 100'000, 4);
  limit_threads(kMaxThreads);
  EXPECT_EQ(workers, 0);
}

// Files like those of /proc and /sys/fs/cgroup.
class CpuQuota : public testing::Test {
 protected:
  void write(const std::string& name, const std::string& contents) const {
    std::filesystem::create_directories((root_ / name).parent_path());
    std::ofstream(root_ / name) << contents << '\n';
  }
  std::string mount(const std::string& shown, const std::string& folder,
                    const std::string& kind) const {
    return "30 20 0:26 " + shown + " " + (root_ / folder).string() + " rw shared:4 - " + kind +
           "\n";
  }
  int64_t quota(const std::string& groups, const std::string& mounts) const {
    write("groups", groups);
    write("mounts", mounts);
    return cpu_quota((root_ / "groups").c_str(), (root_ / "mounts").c_str());
  }

 private:
  std::filesystem::path root_ = std::filesystem::path(testing::TempDir()) /
                                testing::UnitTest::GetInstance()->current_test_info()->name();
};

TEST_F(CpuQuota, IsTheLeastOfAGroupAndItsAncestorsRoundedUp) {
  const std::string mounts =
      mount("/", "proc", "proc proc rw") + mount("/", "v2", "cgroup2 none rw");
  write("v2/a/b/cpu.max", "max 100000");
  EXPECT_EQ(quota("0::/a/b", mounts), INT64_MAX);
  write("v2/a/cpu.max", "250000 100000");
  EXPECT_EQ(quota("0::/a/b", mounts), 3);
  write("v2/a/b/cpu.max", "1000 50000");
  EXPECT_EQ(quota("0::/a/b", mounts), 1);
  write("v2/cpu.max", "400000 100000");
  EXPECT_EQ(quota("0::/", mounts), 4);
}

TEST_F(CpuQuota, IsReadFromTheFirstVersionInAContainer) {
  const std::string groups = "5:cpuset:/other\n4:cpu,cpuacct:/docker/7f/job\n0::/";
  const std::string mounts = mount("/", "set", "cgroup cgroup rw,cpuset") +
                             mount("/docker/7f", "cpu", "cgroup cgroup rw,cpu,cpuacct");
  for (const std::string folder : {"set/", "cpu/", "cpu/job/"}) {
    write(folder + "cpu.cfs_period_us", "100000");
    write(folder + "cpu.cfs_quota_us", folder == "set/" ? "1" : "-1");
  }
  EXPECT_EQ(quota(groups, mounts), INT64_MAX);
  write("cpu/cpu.cfs_quota_us", "600000");
  EXPECT_EQ(quota(groups, mounts), 6);
  write("cpu/job/cpu.cfs_quota_us", "200000");
  EXPECT_EQ(quota(groups, mounts), 2);
  EXPECT_EQ(cpu_quota("absent", "absent"), INT64_MAX);
}

}  // namespace
}  // namespace tangram::runtime
