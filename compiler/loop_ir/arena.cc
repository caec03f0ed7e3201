#include "compiler/loop_ir/arena.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>
#include <set>
#include <tuple>
#include <vector>

#include "compiler/support/integers.h"
#include "compiler/support/status.h"

namespace tangram::loop_ir {
namespace {

// Best fit, with neighbouring gaps merged.
class Allocator {
 public:
  int64_t end() const { return end_; }

  int64_t allocate(int64_t bytes) {
    const auto fit = by_size_.lower_bound({bytes, 0});
    if (fit != by_size_.end()) {
      const auto [size, offset] = *fit;
      remove_gap(offset);
      if (size > bytes) add_gap(offset + bytes, size - bytes);
      return offset;
    }
    const int64_t offset = take_gap_before(end_);
    end_ = offset + bytes;
    return offset;
  }

  void release(int64_t offset, int64_t bytes) {
    int64_t end = offset + bytes;
    if (by_offset_.contains(end)) end += remove_gap(end);
    const int64_t start = take_gap_before(offset);
    add_gap(start, end - start);
  }

 private:
  void add_gap(int64_t offset, int64_t size) {
    by_offset_[offset] = size;
    by_size_.emplace(size, offset);
  }

  int64_t remove_gap(int64_t offset) {
    const int64_t size = by_offset_.extract(offset).mapped();
    by_size_.erase({size, offset});
    return size;
  }

  // Removes any gap that ends at `offset`, and returns where the free memory starts.
  int64_t take_gap_before(int64_t offset) {
    const auto after = by_offset_.lower_bound(offset);
    if (after == by_offset_.begin()) return offset;
    const auto [start, size] = *std::prev(after);
    return start + size == offset ? offset - remove_gap(start) : offset;
  }

  std::map<int64_t, int64_t> by_offset_;
  std::set<std::pair<int64_t, int64_t>> by_size_;
  int64_t end_ = 0;
};

}  // namespace

Arena plan_arena(std::span<const Lifetime> lifetimes) {
  // Within a step, everything is allocated, the largest first, before anything is released.
  std::vector<std::tuple<int64_t, bool, int64_t, size_t>> events;
  for (size_t i = 0; i < lifetimes.size(); ++i) {
    if (lifetimes[i].bytes == 0) continue;
    events.emplace_back(lifetimes[i].first, false, -lifetimes[i].bytes, i);
    events.emplace_back(lifetimes[i].last, true, 0, i);
  }
  std::ranges::sort(events);

  Allocator allocator;
  Ints offsets(lifetimes.size(), 0);
  for (const auto& [step, is_release, order, i] : events) {
    const int64_t bytes = round_up(lifetimes[i].bytes, kAlignment);
    if (is_release) {
      allocator.release(offsets[i], bytes);
    } else {
      offsets[i] = allocator.allocate(bytes);
      if (allocator.end() >= kTooManyBytes) return {std::move(offsets), kTooManyBytes};
    }
  }
  return {std::move(offsets), allocator.end()};
}

std::vector<std::pair<int64_t, int64_t>> fill_rooms(
    std::span<const Lifetime> rooms, std::span<const Lifetime> guests,
    absl::FunctionRef<bool(int64_t guest, int64_t room)> suits) {
  // So that the time stays linear.
  constexpr size_t kRoomsTried = 32;
  const auto largest_first = [](std::span<const Lifetime> all) {
    Ints order(all.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](int64_t i) { return all[i].bytes; });
    return order;
  };
  Ints tried = largest_first(rooms);
  tried.resize(std::min(tried.size(), kRoomsTried));
  std::vector<std::map<int64_t, int64_t>> stays(rooms.size());  // From the last to the first step.
  std::vector<std::pair<int64_t, int64_t>> placed;
  for (int64_t guest : largest_first(guests)) {
    const auto [bytes, first, last] = guests[guest];
    for (int64_t room : std::views::reverse(tried)) {
      const auto next = stays[room].lower_bound(first);
      if (bytes > rooms[room].bytes || first < rooms[room].first || last > rooms[room].last ||
          (next != stays[room].end() && next->second <= last) || !suits(guest, room))
        continue;
      stays[room][last] = first;
      placed.emplace_back(guest, room);
      break;
    }
  }
  return placed;
}

absl::Status check_workspace(int64_t bytes) {
  if (bytes < kTooManyBytes) return absl::OkStatus();
  return error(
      ErrorKind::out_of_memory,
      "the workspace is too large: the values that are needed at once take 2^56 bytes or more");
}

}  // namespace tangram::loop_ir
