// This folder is built as bitcode for the GPU, without any library, and inlined into kernels.

#ifndef RUNTIME_CUDA_KERNELS_BLOCK_H_
#define RUNTIME_CUDA_KERNELS_BLOCK_H_

namespace tangram::device {

// The host compiles these files too, for its warnings and for the linter.
#ifdef __NVPTX__
#define TANGRAM_INTRINSIC(name) asm("llvm.nvvm." name)
#define TANGRAM_SHARED __attribute__((address_space(3), loader_uninitialized))
#else
#define TANGRAM_INTRINSIC(name)
#define TANGRAM_SHARED
#endif

int thread_number() TANGRAM_INTRINSIC("read.ptx.sreg.tid.x");
int block_size() TANGRAM_INTRINSIC("read.ptx.sreg.ntid.x");
void wait_at(int number) TANGRAM_INTRINSIC("barrier.cta.sync.aligned.all");

// Every thread of the block has to reach it.
inline void barrier() { wait_at(0); }

// Threads that share work: the block's, unless it is said otherwise.
struct Team {
  int member = thread_number();
  int size = block_size();

  template <typename Count, typename Work>
  void share(Count count, Work work) const {
#pragma nounroll
    for (Count i = member; i < count; i += size) work(i);
  }
  // Neighbouring threads take neighbouring values of the first number.
  template <typename Work>
  void share(int first_count, int second_count, Work work) const {
    share(first_count * second_count, [&](int i) { work(i % first_count, i / first_count); });
  }
  // For a transpose: neighbouring threads take a small square, whose rows and columns each fill a
  // sector of memory.
  template <typename Work>
  void share_squares(int first_count, int second_count, Work work) const {
    constexpr long long kSide = 8;
    if (first_count < 8 * kSide || second_count < 8 * kSide)
      return share(first_count, second_count, work);
    const long long across = (first_count + kSide - 1) / kSide;
    share(across * ((second_count + kSide - 1) / kSide) * kSide * kSide, [&](long long i) {
      const long long square = i / (kSide * kSide);
      const int first = static_cast<int>(square % across * kSide + i % kSide);
      const int second = static_cast<int>(square / across * kSide + i / kSide % kSide);
      if (first < first_count && second < second_count) work(first, second);
    });
  }
};

// Shares work among the block, and waits for all of it.
template <typename... Arguments>
void together(Arguments... arguments) {
  Team().share(arguments...);
  barrier();
}

template <typename T>
void swap(T& a, T& b) noexcept {
  const T first = a;
  a = b;
  b = first;
}

template <typename T>
T lesser(T a, T b) {
  return b < a ? b : a;
}

template <typename T>
T greater(T a, T b) {
  return a < b ? b : a;
}

}  // namespace tangram::device

#endif  // RUNTIME_CUDA_KERNELS_BLOCK_H_
