// What stays in the device's memory, and how it crosses to other libraries.

#include <tangram/dlpack.h>
#include <tangram/gpu.h>

#include <array>
#include <bit>
#include <memory>

#include "tests/gpu/counts.h"

namespace {

using tg::Tensor;
using X = const Tensor&;

constexpr const char* kTraffic = "bytes to or from the host";

Tensor shares(X x) { return x / tg::sum(x); }

// Its workspace has an element for each pair.
Tensor over_pairs(X x) { return tg::sum(tg::square(tg::cumsum(tg::expand_dims(x, 1) * x, 0))); }

class Memory : public testing::Test {
 protected:
  int64_t held() const { return count_of("bytes allocated") - before_; }

 private:
  int64_t before_ = (tg::release_gpu_memory(), count_of("bytes allocated"));
};

TEST_F(Memory, OfToGpuHasItsPagesOnTheDevice) {
  const Tensor x = uniform({1000}, 1, 2, 1);
  Tensor there;
  // Once when it is allocated, and again after the copy.
  EXPECT_EQ(count_of("bytes prefetched", [&] { there = tg::to_gpu(x); }), 16'000);
  EXPECT_TRUE(tg::is_on_gpu(there));
  EXPECT_FALSE(tg::is_on_gpu(x));
  EXPECT_TRUE(close(there, x, 0));
}

TEST_F(Memory, HasOneWorkspaceForAllFunctionsAndLosesItWithTheLargest) {
  const auto small = tg::jit(over_pairs, kOnGpu);
  const Tensor few = uniform({40}, 0, 1, 1);
  const Tensor many = uniform({120}, 0, 1, 1);
  int64_t workspace = 0;
  {
    const auto first = tg::jit(over_pairs, kOnGpu);
    const auto second = tg::jit([](X x) { return over_pairs(x) + 1; }, kOnGpu);
    workspace = first.compile(many).workspace_bytes();
    EXPECT_TRUE(close(first(many) + 1, second(many)));
    EXPECT_TRUE(close(small(few), over_pairs(few)));
    EXPECT_GE(held(), workspace);
    EXPECT_LT(held(), workspace * 1.2);
  }
  EXPECT_TRUE(close(small(few), over_pairs(few)));
  EXPECT_LT(held(), workspace / 4);
}

TEST_F(Memory, IsAllGivenBackOnRequestButThatOfLivingTensors) {
  const auto with_every_library = [](X a) {
    const Tensor root = tg::cholesky(tg::matmul(a, tg::transpose(a)) + tg::eye(72));
    const Tensor image = tg::reshape(tg::irfft(tg::rfft(root)), {1, 4, 36, 36});
    return tg::sum(tg::conv(image, tg::reshape(a[tg::Range{0, 8}], {16, 4, 3, 3})));
  };
  const auto f = tg::jit(with_every_library, kOnGpu);
  const Tensor a = uniform({72, 72}, 0, 1, 1);
  const Tensor result = f(a);
  EXPECT_GT(count_of("library objects"), 3);
  tg::release_gpu_memory();
  EXPECT_EQ(held(), sizeof(double));
  EXPECT_EQ(count_of("library objects"), 0);
  EXPECT_TRUE(close(f(a), result, 0));
  EXPECT_TRUE(close(result, with_every_library(a)));
}

TEST(Dlpack, GivesAResultAsItLiesOnTheDevice) {
  const auto f = tg::jit(shares, kOnGpu);
  const Tensor x = f(uniform({100}, 1, 2, 1));
  DLManagedTensorVersioned* const managed = tg::to_dlpack(x);
  EXPECT_EQ(managed->dl_tensor.device.device_type, kDLCUDA);
  EXPECT_EQ(managed->dl_tensor.data, x.data<double>().data());
  const Tensor back = tg::from_dlpack(managed);
  EXPECT_EQ(back.data<double>().data(), x.data<double>().data());
  EXPECT_EQ(count_of(kTraffic, [&] { f(back); }), 0);
}

TEST(Dlpack, MemoryThatWasLentIsNotWrittenAgain) {
  const auto f = tg::jit(shares, kOnGpu);
  const Tensor x = uniform({123}, 1, 2, 1);
  f(x);
  EXPECT_EQ(count_of("allocations", [&] { f(x); }), 0);
  DLManagedTensorVersioned* const managed = tg::to_dlpack(f(x));
  managed->deleter(managed);
  EXPECT_EQ(count_of("allocations", [&] { f(x); }), 1);
}

// In plain device memory, where the mock driver makes the host crash.
std::shared_ptr<void> on_device(X x) {
  const tg::Tensor source = tg::to_gpu(x);
  uint64_t memory = 0;
  void* stream = nullptr;
  void* context = nullptr;
  const size_t bytes = x.size() * sizeof(double);
  in_driver<int(void**, int)>("cuDevicePrimaryCtxRetain")(&context, 0);
  in_driver<int(void*)>("cuCtxPushCurrent_v2")(context);
  in_driver<int(void**, unsigned)>("cuStreamCreate")(&stream, 1);
  in_driver<int(uint64_t*, size_t)>("cuMemAlloc_v2")(&memory, bytes);
  in_driver<int(uint64_t, const void*, size_t, void*)>("cuMemcpyAsync")(
      memory, source.data<double>().data(), bytes, stream);
  EXPECT_EQ(in_driver<int(void*)>("cuStreamSynchronize")(stream), 0);
  return {std::bit_cast<void*>(memory), [](void* own) {
            in_driver<int(void*)>("cuMemFree_v2")(own);
            in_driver<int(void**)>("cuCtxPopCurrent_v2")(&own);
          }};
}

TEST(Dlpack, TakesAnotherLibrarysTensorWithoutPassingTheHost) {
  const Tensor x = uniform({3, 4}, 1, 2, 1);
  std::array<int64_t, 2> shape = {4, 3};
  std::array<int64_t, 2> strides = {1, 4};
  const std::shared_ptr<void> memory = on_device(x);
  DLTensor given{memory.get(), {kDLCUDA, 0}, 2, {kDLFloat, 64, 1}, shape.data(), strides.data(), 0};
  Tensor taken;
  EXPECT_EQ(count_of(kTraffic, [&] { taken = tg::from_dlpack(given); }), 0);
  EXPECT_TRUE(tg::is_on_gpu(taken));
  EXPECT_TRUE(close(taken, tg::transpose(x), 0));
  const auto f = tg::jit(shares, kOnGpu);
  EXPECT_TRUE(close(f(taken), shares(tg::transpose(x))));
  EXPECT_EQ(count_of(kTraffic, [&] { f(taken); }), 0);
  given.device.device_id = 1;
  EXPECT_REFUSED(tg::from_dlpack(given), "on GPU 1, but Tangram uses the first");
}

}  // namespace
