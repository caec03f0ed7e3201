// What the doubles of the driver and of the libraries share.

#ifndef TESTS_CUDA_DOUBLE_STREAM_H_
#define TESTS_CUDA_DOUBLE_STREAM_H_

#include <cstdint>
#include <functional>
#include <string>

namespace cuda_double {

// The work happens when the stream is waited for, or each time that the graph which captures it is
// launched. It throws for a fault.
void enqueue(std::function<void()> work);
bool is_capturing();
bool has_context();

// Tests read these with cuda_double_count.
void count(const std::string& event, int64_t times = 1);

}  // namespace cuda_double

extern "C" int64_t cuda_double_count(const char* event);

#endif  // TESTS_CUDA_DOUBLE_STREAM_H_
