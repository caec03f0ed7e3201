#include "tests/gpu/mock_driver/graph.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <stdexcept>
#include <utility>

namespace mock_driver {

struct Graph::Condition {
  bool take() {
    if (!value) throw std::runtime_error("a conditional node reads a condition that is not set");
    return std::exchange(value, std::nullopt) != 0U;
  }

  std::optional<uint32_t> value;
  Graph body{/*is_body=*/true};
  Graph* guarded = nullptr;  // The body, once there is a node.
};

const Works& Graph::works() const {
  for (const auto& condition : conditions_) {
    if (!condition->guarded) throw std::runtime_error("a condition has no node");
    condition->body.works();
  }
  return works_;
}

Graph::Node Graph::add(std::span<const Node> after, std::function<void()> work) {
  static Node nodes = 0;
  if (last_ == 0 ? !after.empty() : after.size() != 1 || after[0] != last_)
    throw std::runtime_error("a node does not wait for the one before it");
  works_.push_back(std::move(work));
  return last_ = ++nodes;
}

uint64_t Graph::add_condition() {
  return std::bit_cast<uint64_t>(conditions_.emplace_back(std::make_shared<Condition>()).get());
}

Graph::Node Graph::add_conditional(std::span<const Node> after, uint64_t condition, bool repeats,
                                   Graph*** body) {
  const auto found = std::ranges::find(conditions_, std::bit_cast<Condition*>(condition),
                                       &std::shared_ptr<Condition>::get);
  if (found == conditions_.end() || (*found)->guarded)
    throw std::runtime_error("a node's condition is another graph's, or another node's");
  const std::shared_ptr<Condition>& own = *found;
  own->guarded = &own->body;
  *body = &own->guarded;
  return add(after, [own, repeats] {
    for (bool runs = own->take(); runs; runs = repeats && own->take()) {
      for (const auto& work : own->body.works_) work();
    }
  });
}

void Graph::set(uint64_t condition, uint32_t value) {
  std::bit_cast<Condition*>(condition)->value = value;
}

}  // namespace mock_driver
