// Built as bitcode only, and copied into each compiled library, where all of it is private. Like
// the files that it calls, it may use nothing of the C++ library that is not in a header.

#include "runtime/standalone.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cinttypes>
#include <cstddef>
#include <cstdio>
#include <cstdlib>

#include "runtime/cpu/blas.h"
#include "runtime/cpu/lapack.h"
#include "runtime/cpu/processor.h"
#include "runtime/cpu/thread_pool.h"
#include "runtime/frames.h"
#include "runtime/mpi/world.h"
#include "runtime/stack.h"

namespace tangram::runtime {

extern "C" const FeatureSet tangram_features;  // Those that the generated code uses.

namespace {

constexpr int64_t kOnStack = 8192;

thread_local std::array<char, 1024> last_error;
std::atomic<bool> is_machine_suitable;  // Asking the processor is slow in a virtual machine.

template <typename... Arguments>
CallStatus fail(CallStatus status, const char* format, Arguments... arguments) {
  std::snprintf(last_error.data(), last_error.size(), format, arguments...);
  return status;
}

CallStatus check_machine(const char* name) {
  if (const FeatureSet missing = tangram_features & ~usable_features(); missing != 0) {
    return fail(CallStatus::kUnsuitableMachine,
                "%s: this processor lacks %s; compile the library again with another --cpu", name,
                kFeatures[std::bit_width(missing) - 1].name);
  }
  limit_threads(available_threads());  // The code may have been planned on a larger machine.
  is_machine_suitable = true;
  return CallStatus::kOk;
}

bool overlap(const void* a, int64_t a_bytes, const void* b, int64_t b_bytes) {
  const auto first = reinterpret_cast<uintptr_t>(a);
  const auto second = reinterpret_cast<uintptr_t>(b);
  return std::max(first, second) < std::min(first + a_bytes, second + b_bytes);
}

CallStatus check_memory(const ExportedFunction& function, void* const* pointers,
                        const void* workspace) {
  const int64_t workspace_bytes = workspace && function.workspace_bytes > 0
                                      ? function.workspace_bytes + kWorkspaceAlignment
                                      : 0;
  for (int64_t i = 0; i < function.inputs + function.outputs; ++i) {
    const auto& [name, bytes] = function.parameters[i];
    if (!pointers[i] && bytes > 0)
      return fail(CallStatus::kBadArgument, "%s: %s is null", function.name, name);
    if (overlap(pointers[i], bytes, workspace, workspace_bytes))
      return fail(CallStatus::kBadArgument, "%s: %s overlaps the workspace", function.name, name);
    for (int64_t j = 0; i >= function.inputs && j < i; ++j) {
      if (!overlap(pointers[i], bytes, pointers[j], function.parameters[j].bytes)) continue;
      return fail(CallStatus::kBadArgument, "%s: %s overlaps %s", function.name, name,
                  function.parameters[j].name);
    }
  }
  return CallStatus::kOk;
}

using Failure = std::array<int64_t, 2>;

CallStatus report(const ExportedFunction& function, const Failure& failure) {
  const auto [number, detail] = failure;
  if (number == 0) return CallStatus::kOk;
  const auto& [message, kind] = function.failures[number - 1];
  if (kind == FailureDetail::kNumber)
    return fail(CallStatus::kFailedCheck, "%s %" PRId64, message, detail);
  if (kind == FailureDetail::kText)
    return fail(CallStatus::kFailedCall, "%s %s", message, std::bit_cast<const char*>(detail));
  return fail(CallStatus::kFailedCheck, "%s", message);
}

CallStatus run(const ExportedFunction& function, void* const* pointers, void* workspace) {
  const uintptr_t skipped = -reinterpret_cast<uintptr_t>(workspace) % kWorkspaceAlignment;
  Failure failure = {};
  function.entry(pointers, pointers + function.inputs, static_cast<std::byte*>(workspace) + skipped,
                 failure.data());
  if (take_lack_of_memory())
    return fail(CallStatus::kNoMemory, "%s: there is no memory for LAPACK", function.name);
  return report(function, failure);
}

// Out of line, so that its large frame is on the stack that it is given.
[[gnu::noinline]] CallStatus call(const ExportedFunction* function, void* const* pointers,
                                  void* workspace) {
  CallStatus status = is_machine_suitable ? CallStatus::kOk : check_machine(function->name);
  if (status == CallStatus::kOk) status = check_memory(*function, pointers, workspace);
  if (status != CallStatus::kOk) return status;
  if (workspace) return run(*function, pointers, workspace);
  if (function->workspace_bytes <= kOnStack) {
    std::array<std::byte, kOnStack + kWorkspaceAlignment> own;
    return run(*function, pointers, own.data());
  }
  void* const own = std::malloc(function->workspace_bytes + kWorkspaceAlignment);
  if (!own) {
    return fail(CallStatus::kNoMemory,
                "%s: there is no memory for a workspace of %" PRId64 " bytes", function->name,
                function->workspace_bytes);
  }
  status = run(*function, pointers, own);
  std::free(own);
  return status;
}

CallStatus call_gpu(const ExportedFunction* function, void* const* pointers) {
  using enum CallStatus;
  if (const CallStatus status = check_memory(*function, pointers, nullptr); status != kOk)
    return status;
  Failure failure = {};
  const cuda::Outcome outcome = cuda::run(*function->program, function->session, pointers,
                                          pointers + function->inputs, failure.data());
  if (outcome == cuda::Outcome::kOk) return report(*function, failure);
  constexpr std::array kStatuses = {kOk, kNoMemory, kUnsuitableMachine, kGpuFailure};
  return fail(kStatuses[static_cast<size_t>(outcome)], "%s: %s", function->name,
              cuda::last_error());
}

template <typename Call>
CallStatus with_enough_stack(const ExportedFunction& function, Call work) {
  CallStatus status = CallStatus::kOk;
  if (try_with_stack(kStackToRun, [&] { status = work(); })) return status;
  return fail(CallStatus::kNoMemory, "%s: there is no memory for a larger stack", function.name);
}

}  // namespace

extern "C" {

CallStatus tangram_call(const ExportedFunction* function, void* const* pointers, void* workspace) {
  return with_enough_stack(*function, [&] { return call(function, pointers, workspace); });
}

CallStatus tangram_call_gpu(const ExportedFunction* function, void* const* pointers, void*) {
  return with_enough_stack(*function, [&] { return call_gpu(function, pointers); });
}

// For what a function with collectives has returned.
CallStatus tangram_end_job_on_failure(CallStatus status) {
  if (status != CallStatus::kOk) mpi::tangram_end_job(last_error.data());
  return status;
}

CallStatus tangram_set_communicator(mpi::Handle communicator) {
  const char* const failure = mpi::tangram_use_communicator(communicator);
  return failure ? fail(CallStatus::kBadArgument, "%s", failure) : CallStatus::kOk;
}

void tangram_release_gpu() { cuda::unload_all(); }

const char* tangram_last_error() { return last_error.data(); }

void tangram_parallel_for(Task task, void* context, int64_t blocks, int64_t threads) {
  parallel_for(task, context, blocks, threads);
}

// The function comes after the inputs.
const char* tangram_call_extern(const int64_t* job, const void* const* operands,
                                void* const* results, void* scratch) {
  return call_with_frame(
      job, operands, results, scratch, [](const tangram_frame& frame, const void* function) {
        return reinterpret_cast<tangram_function*>(const_cast<void*>(function))(&frame);
      });
}

// Another build of LAPACK may want more scratch than the one that the code was planned with.
void tangram_run_matrix_job(const MatrixJob* job, const void* const* operands, void* const* results,
                            void* scratch) {
  const int64_t bytes = scratch_bytes(*job);
  if (bytes <= job->scratch_bytes) return run_with_blas_buffers(job, operands, results, scratch);
  void* const larger = std::malloc(bytes);
  if (!larger) return note_lack_of_memory();
  run_with_blas_buffers(job, operands, results, larger);
  std::free(larger);
}

}  // extern "C"

}  // namespace tangram::runtime
