// A CUDA graph whose nodes are in one chain, as those of one stream are. Misuse throws.

#ifndef TESTS_GPU_MOCK_DRIVER_GRAPH_H_
#define TESTS_GPU_MOCK_DRIVER_GRAPH_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

namespace mock_driver {

using Works = std::vector<std::function<void()>>;

class Graph {
 public:
  using Node = uintptr_t;

  explicit Graph(bool is_body = false) : is_body_(is_body) {}

  bool is_body() const { return is_body_; }
  // Throws unless every condition guards a body.
  const Works& works() const;

  // `after` has to be the last node, if there is one.
  Node add(std::span<const Node> after, std::function<void()> work);
  uint64_t add_condition();
  // `*body` gets the address of a pointer to the body.
  Node add_conditional(std::span<const Node> after, uint64_t condition, bool repeats,
                       Graph*** body);

  // For cudaGraphSetConditional. A node reads each value once, so that one which is stale shows.
  static void set(uint64_t condition, uint32_t value);

 private:
  struct Condition;

  bool is_body_;
  Works works_;
  Node last_ = 0;
  std::vector<std::shared_ptr<Condition>> conditions_;
};

}  // namespace mock_driver

#endif  // TESTS_GPU_MOCK_DRIVER_GRAPH_H_
