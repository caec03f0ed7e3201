// A program for AArch64 that calls a library with threads: from several threads with small stacks
// at once, and in each floating-point mode. qemu itself fails to start a thread after a fork.

#include <dirent.h>
#include <fenv.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "wide.h"

#define CHECK(condition) \
  ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))

enum { kSize = WIDE_SQUARE_IN_0_SIZE, kCallers = 3, kRounds = 5 };

static void expect_square(double x, double expected) {
  double* in = malloc(2 * kSize * sizeof(double));
  double* out = in + kSize;
  for (int i = 0; i < kSize; ++i) in[i] = x;
  for (int round = 0; round < kRounds; ++round) {
    CHECK(wide_square(in, out, NULL) == TANGRAM_OK);
    // As bits, since a comparison would flush subnormals too.
    for (int i = 0; i < kSize; ++i) CHECK(!__builtin_memcmp(&out[i], &expected, sizeof expected));
  }
  free(in);
}

static void* call_from_thread(void* number) {
  const double x = (intptr_t)number;
  expect_square(x, x * x);
  return NULL;
}

static void set_flush_to_zero(uint64_t is_on) {
  uint64_t control;
  __asm__ volatile("mrs %0, fpcr" : "=r"(control));
  __asm__ volatile("msr fpcr, %0" : : "r"((control & ~(1ul << 24)) | is_on << 24));
}

static int thread_count(void) {
  DIR* tasks = opendir("/proc/self/task");
  int count = 0;
  while (readdir(tasks)) ++count;
  closedir(tasks);
  return count;
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  const int before = thread_count();
  expect_square(3, 9);
  CHECK(thread_count() - before == atoi(argv[1]) - 1);

  // The workers have started, so they can have a mode only by taking the caller's.
  fesetround(FE_UPWARD);
  expect_square(1 + 0x1p-52, 1 + 0x3p-52);
  fesetround(FE_TONEAREST);
  expect_square(1 + 0x1p-52, 1 + 0x2p-52);
  set_flush_to_zero(1);
  expect_square(0x1p-520, 0);
  set_flush_to_zero(0);
  expect_square(0x1p-520, 0x1p-1040);

  pthread_attr_t small;
  pthread_attr_init(&small);
  CHECK(pthread_attr_setstacksize(&small, 128 << 10) == 0);
  pthread_t callers[kCallers];
  for (intptr_t i = 0; i < kCallers; ++i)
    CHECK(pthread_create(&callers[i], &small, call_from_thread, (void*)i) == 0);
  for (int i = 0; i < kCallers; ++i) pthread_join(callers[i], NULL);
  return 0;
}
