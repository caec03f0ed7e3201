#ifndef RUNTIME_FRAMES_H_
#define RUNTIME_FRAMES_H_

#include <cstdint>
#include <cstring>

#include "tangram/dtype.h"
#include "tangram/frame.h"

namespace tangram::runtime {

// Calls a function of the user's, by `invoke(frame, what follows the inputs)`. `job` has whether
// the call is speculative, the numbers of inputs and of outputs, and then the type, the rank and
// the sizes of each. `scratch` has room for as many buffers.
template <typename Invoke>
const char* call_with_frame(const int64_t* job, const void* const* operands, void* const* results,
                            void* scratch, Invoke invoke) {
  auto* const buffers = static_cast<tangram_buffer*>(scratch);
  const bool is_speculative = job[0] != 0;
  const int64_t inputs = job[1];
  const int64_t outputs = job[2];
  const auto describe = [&](int byte_of_floats) {
    const int64_t* word = job + 3;
    for (int64_t i = 0; i < inputs + outputs; ++i) {
      const auto dtype = static_cast<DType>(*word++);
      // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is a literal.
      const char* const name = name_of(dtype).data();
      void* const data = i < inputs ? const_cast<void*>(operands[i]) : results[i - inputs];
      tangram_buffer& buffer = buffers[i] = {data, name, 1, word[0], word + 1};
      for (++word; word != buffer.shape + buffer.rank; ++word) buffer.size *= *word;
      if (i >= inputs && buffer.size > 0)
        std::memset(data, is_inexact(dtype) ? byte_of_floats : 0, buffer.size * size_of(dtype));
    }
  };
  describe(0);
  const char* const failure =
      invoke(tangram_frame{inputs, buffers, outputs, buffers + inputs}, operands[inputs]);
  if (!failure || !is_speculative) return failure;
  describe(0xFF);  // NaN, in every format.
  return nullptr;
}

}  // namespace tangram::runtime

#endif  // RUNTIME_FRAMES_H_
