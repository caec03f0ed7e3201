// What the mocks of the driver and of the libraries share.

#ifndef TESTS_GPU_MOCK_DRIVER_STREAM_H_
#define TESTS_GPU_MOCK_DRIVER_STREAM_H_

#include <cstdint>
#include <functional>
#include <string>

namespace mock_driver {

// The work happens when the stream is waited for, or each time that the graph which captures it is
// launched. It throws for a fault.
void enqueue(std::function<void()> work);
bool is_capturing();
// Whether it is capturing the body of a conditional node.
bool is_in_body();
bool has_context();

// Tests read these with mock_driver_count.
void count(const std::string& event, int64_t times = 1);

}  // namespace mock_driver

extern "C" int64_t mock_driver_count(const char* event);

#endif  // TESTS_GPU_MOCK_DRIVER_STREAM_H_
