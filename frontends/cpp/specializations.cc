#include <map>
#include <mutex>
#include <typeindex>

#include "compiler/support/host.h"
#include "compiler/support/recently_used.h"
#include "compiler/support/status.h"
#include "frontends/cpp/state.h"
#include "frontends/cpp/tracer.h"
#include "tangram/jit.h"

namespace tangram::detail {
namespace {

constexpr size_t kMostSpecializations = 128;
// Flags and small enums have fewer values.
constexpr int kChangesToWarnOf = 8;

// Tells, once, of a plain value that is the reason for one compilation after another.
class ChangeWatch {
 public:
  // `is_the_reason`: there was code already for tensors like this call's.
  void note(const std::vector<PlainValue>& values, bool is_the_reason, Site site) {
    const std::scoped_lock lock(mutex_);
    for (const auto& [argument, name, bytes] : values) {
      if (has_warned_) return;
      auto& [last, changes] = histories_.try_emplace(name, History{bytes}).first->second;
      if (std::exchange(last, bytes) == bytes || !is_the_reason || ++changes < kChangesToWarnOf)
        continue;
      has_warned_ = true;
      const std::string place = format_as(location_of(site).place());
      warn(place.empty() ? "tangram" : place,
           fmt::format("this jit keeps compiling, since argument {} ({}) is a plain C++ value that "
                       "keeps changing\nhelp: pass a number that changes as tangram::tensor(x)",
                       argument, name));
    }
  }

 private:
  struct History {
    std::string last;
    int changes = 0;
  };

  std::mutex mutex_;
  std::map<std::string, History> histories_;
  bool has_warned_ = false;
};

Ints shapes_of(const Leaves& arguments, Site site) {
  Ints shapes(arguments.lengths.begin(), arguments.lengths.end());
  for (const Tensor& tensor : arguments.tensors) {
    const Tensor::State& state = tensor.state(site);
    shapes.insert(shapes.end(), {static_cast<int64_t>(state.type.dtype), state.is_weak,
                                 state.type.rank(), std::ssize(state.strides)});
    shapes.insert(shapes.end(), state.shape.begin(), state.shape.end());
    shapes.insert(shapes.end(), state.strides.begin(), state.strides.end());
  }
  return shapes;
}

}  // namespace

struct Specializations::Table {
  using Key = std::pair<std::pair<std::type_index, Ints>, std::string>;
  RecentlyUsed<Key, Specialization> entries{kMostSpecializations};
  ChangeWatch watch;
};

Specializations::Specializations() : table_(std::make_shared<Table>()) {}

std::shared_ptr<const Specialization> Specializations::find(
    const std::type_info& types, const Leaves& arguments,
    const std::function<Specialization()>& make, Site site) const {
  const Table::Key key({types, shapes_of(arguments, site)}, arguments.plain_values);
  if (auto found = table_->entries.find(key)) return found;
  auto made = std::make_shared<const Specialization>(make());
  const bool has_like =
      table_->entries.has_key_that([&](const Table::Key& old) { return old.first == key.first; });
  table_->watch.note(made->plain_values, has_like, site);
  return table_->entries.add(key, std::move(made));
}

}  // namespace tangram::detail
