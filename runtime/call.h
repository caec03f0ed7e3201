#ifndef RUNTIME_CALL_H_
#define RUNTIME_CALL_H_

#include <cstdint>

namespace tangram::runtime {

// How generated code calls a library. `job` is what the compiler knows of the call, and tensors are
// row-major. No result overlaps an operand, unless the job says so, and `scratch` is aligned to 64
// bytes.
using CalleeFunction = void(const int64_t* job, const void* const* operands, void* const* results,
                            void* scratch);
// Returns null, or a message that stays valid until the compiled function has returned.
using FallibleFunction = const char*(const int64_t* job, const void* const* operands,
                                     void* const* results, void* scratch);

// What follows the number of a failure, and ends its message.
enum class FailureDetail : int64_t { kNone, kNumber, kText };

}  // namespace tangram::runtime

#endif  // RUNTIME_CALL_H_
