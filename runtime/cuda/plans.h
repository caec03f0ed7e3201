// What cuFFT and cuDNN have worked out for the jobs of one program. It takes long, and has to last
// as long as the program's graphs. The caller has the Device.

#ifndef RUNTIME_CUDA_PLANS_H_
#define RUNTIME_CUDA_PLANS_H_

#include <cstdlib>
#include <cstring>
#include <new>

#include "runtime/cuda/api.h"

namespace tangram::runtime::cuda {

class Plans {
 public:
  Plans() = default;
  ~Plans() {
    while (first_) drop_first();
  }
  Plans(const Plans&) = delete;
  Plans& operator=(const Plans&) = delete;

  // `Plan(job, options...)`, which is made once for equal jobs. Null after a failure.
  template <typename Plan, typename Job, typename... Options>
  const Plan* find(const Job& job, Options... options) {
    struct Own : Entry {
      static void destroy_own(Entry* entry) { static_cast<Own*>(entry)->~Own(); }

      Job job;
      Plan plan;
    };
    for (const Entry* entry = first_; entry; entry = entry->next) {
      if (entry->destroy != Own::destroy_own) continue;
      const Own* const own = static_cast<const Own*>(entry);
      if (std::memcmp(&own->job, &job, sizeof job) == 0) return &own->plan;
    }
    void* const place = std::malloc(sizeof(Own));
    if (!has_host_memory(place)) return nullptr;
    Own* const own = new (place) Own{{first_, Own::destroy_own}, job, Plan(job, options...)};
    first_ = own;
    if (is_well()) return &own->plan;
    drop_first();
    return nullptr;
  }

 private:
  struct Entry {
    Entry* next;
    void (*destroy)(Entry*);  // It tells the kinds of plan apart too.
  };

  void drop_first() {
    Entry* const entry = first_;
    first_ = entry->next;
    entry->destroy(entry);
    std::free(entry);
  }

  Entry* first_ = nullptr;
};

}  // namespace tangram::runtime::cuda

#endif  // RUNTIME_CUDA_PLANS_H_
