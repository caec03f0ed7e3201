// Usage: call LIBRARY FILE...
// Calls `tested_run`, with each file's contents as one of its arrays, and writes them all back. An
// access past the end of an array faults.

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

// A function takes no notice of further arguments, so one call serves any number of arrays.
enum { kMostArguments = 256 };
#define FOUR(F, i) F(4 * (i)), F(4 * (i) + 1), F(4 * (i) + 2), F(4 * (i) + 3)
#define SIXTEEN(F, i) \
  FOUR(F, 4 * (i)), FOUR(F, 4 * (i) + 1), FOUR(F, 4 * (i) + 2), FOUR(F, 4 * (i) + 3)
#define SIXTY_FOUR(F, i) \
  SIXTEEN(F, 4 * (i)), SIXTEEN(F, 4 * (i) + 1), SIXTEEN(F, 4 * (i) + 2), SIXTEEN(F, 4 * (i) + 3)
#define ALL(F) SIXTY_FOUR(F, 0), SIXTY_FOUR(F, 1), SIXTY_FOUR(F, 2), SIXTY_FOUR(F, 3)
#define PARAMETER(i) void*
#define ARGUMENT(i) arrays[i]

static _Noreturn void fail(const char* why, const char* what) {
  fprintf(stderr, "%s: %s\n", why, what);
  exit(1);
}

static void* before_guard_page(size_t bytes) {
  const size_t page = sysconf(_SC_PAGESIZE);
  const size_t whole = (bytes + page - 1) / page * page;
  char* memory = mmap(0, whole + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED || mprotect(memory + whole, page, PROT_NONE)) fail("no memory", "mmap");
  return memory + whole - bytes;
}

int main(int argc, char** argv) {
  const int count = argc - 2;
  if (count < 0 || count >= kMostArguments) fail("usage", "call LIBRARY FILE...");
  void* library = dlopen(argv[1], RTLD_NOW);
  if (!library) fail("cannot load", dlerror());
  int (*run)(ALL(PARAMETER)) = dlsym(library, "tested_run");
  const char* (*last_error)(void) = dlsym(library, "tested_last_error");
  if (!run || !last_error) fail("not a library called tested, with a function run", argv[1]);

  void* arrays[kMostArguments] = {0};  // The first null is the workspace.
  size_t sizes[kMostArguments];
  FILE* files[kMostArguments];
  for (int i = 0; i < count; ++i) {
    files[i] = fopen(argv[i + 2], "r+b");
    if (!files[i] || fseek(files[i], 0, SEEK_END)) fail("cannot open", argv[i + 2]);
    sizes[i] = ftell(files[i]);
    arrays[i] = before_guard_page(sizes[i]);
    rewind(files[i]);
    if (fread(arrays[i], 1, sizes[i], files[i]) != sizes[i]) fail("cannot read", argv[i + 2]);
  }
  if (run(ALL(ARGUMENT))) fail("the call failed", last_error());
  for (int i = 0; i < count; ++i) {
    rewind(files[i]);
    if (fwrite(arrays[i], 1, sizes[i], files[i]) != sizes[i] || fclose(files[i]))
      fail("cannot write", argv[i + 2]);
  }
  return 0;
}
