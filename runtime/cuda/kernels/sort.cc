// The positions of each row's keys in order. Equal keys keep the order that they have.

#include "runtime/cuda/kernels/block.h"
#include "runtime/cuda/sort_job.h"

namespace tangram::device {
namespace {

using runtime::cuda::SortJob;

// NOLINTBEGIN(modernize-avoid-c-arrays)
TANGRAM_SHARED int64_t tile_keys[SortJob::kTile];
TANGRAM_SHARED int tile_slots[SortJob::kTile];
// NOLINTEND(modernize-avoid-c-arrays)

// What a pass has sorted, in one row. `pointers` has the scratch, the keys and the result.
class Runs {
 public:
  Runs(const SortJob& job, int64_t pass, void* const* pointers, int64_t row)
      : keys_(static_cast<int64_t*>(pointers[0]) +
              (pass % 2 * 2 * job.rows + row) * job.kept_of_row(0)),
        positions_(keys_ + job.rows * job.kept_of_row(0)),
        result_(static_cast<int64_t*>(pointers[2]) + row * job.count),
        kept_(job.kept_of_run(pass)),
        is_last_(job.run_after(pass) >= job.length) {}

  int64_t key(int64_t place) const { return keys_[place]; }
  int64_t position(int64_t place) const { return positions_[place]; }

  // How many keys of one run come before `key`.
  int64_t rank(int64_t key, bool follows_equals, int64_t first, int64_t limit) const {
    int64_t low = first;
    while (low < limit) {
      const int64_t middle = low + (limit - low) / 2;
      const bool is_before = keys_[middle] < key || (follows_equals && keys_[middle] == key);
      low = is_before ? middle + 1 : low;
      limit = is_before ? limit : middle;
    }
    return low - first;
  }

  void put(int64_t run, int64_t rank, int64_t key, int64_t position) const {
    if (rank >= kept_) return;
    if (is_last_) {
      result_[rank] = position;
    } else {
      keys_[run * kept_ + rank] = key;
      positions_[run * kept_ + rank] = position;
    }
  }

 private:
  int64_t* keys_;
  int64_t* positions_;
  int64_t* result_;
  int64_t kept_;
  bool is_last_;
};

void order_pair(int i, int j) {
  const int64_t a = tile_keys[i];
  const int64_t b = tile_keys[j];
  const int first = tile_slots[i];
  const int second = tile_slots[j];
  if (a < b || (a == b && first < second)) return;
  tile_keys[i] = b;
  tile_keys[j] = a;
  tile_slots[i] = second;
  tile_slots[j] = first;
}

// By a bitonic network. The slots past a row's end have the greatest key, and so stay there.
void sort_tile(const SortJob& job, void* const* pointers, int64_t tile) {
  const int64_t first = tile * SortJob::kTile;
  const int64_t per_row = job.slots_per_row();
  const int slots = static_cast<int>(lesser(SortJob::kTile, job.rows * per_row - first));
  const auto* const keys = static_cast<const int64_t*>(pointers[1]);
  together(slots, [&](int i) {
    const int64_t place = (first + i) % per_row;
    tile_keys[i] =
        place < job.length ? keys[(first + i) / per_row * job.length + place] : INT64_MAX;
    tile_slots[i] = i;
  });
  for (int run = 1; run < job.first_run(); run *= 2) {
    for (int distance = run; distance > 0; distance /= 2) {
      together(slots / 2, [&](int pair) {
        const int i = 2 * pair - (pair & (distance - 1));
        order_pair(i, i ^ (distance == run ? 2 * run - 1 : distance));
      });
    }
  }
  together(slots, [&](int i) {
    const int64_t place = (first + i) % per_row;
    if (place >= job.length) return;
    Runs(job, 0, pointers, (first + i) / per_row)
        .put(place / SortJob::kTile, place % SortJob::kTile, tile_keys[i],
             place - i + tile_slots[i]);
  });
}

// Each element finds its own place, by a search in each of the other runs.
void merge(const SortJob& job, void* const* pointers, int64_t element) {
  const int64_t length = job.kept_of_row(job.pass - 1);
  const int64_t run = job.kept_of_run(job.pass - 1);
  const int64_t row = element / length;
  const int64_t place = element % length;
  const Runs before(job, job.pass - 1, pointers, row);
  const int64_t key = before.key(place);
  const int64_t own = place - place % run;
  const int64_t start = place - place % (run * SortJob::kWays);
  int64_t rank = place - own;
  for (int64_t way = 0, first = start; way < SortJob::kWays; ++way, first += run) {
    if (first != own) rank += before.rank(key, first < own, first, lesser(first + run, length));
  }
  Runs(job, job.pass, pointers, row)
      .put(start / (run * SortJob::kWays), rank, key, before.position(place));
}

}  // namespace

extern "C" void tangram_argsort(const SortJob* job, void* const* pointers, int64_t piece) {
  if (job->pass == 0) return sort_tile(*job, pointers, piece);
  const int64_t first = piece * SortJob::kMergedPerBlock;
  Team().share(
      lesser(SortJob::kMergedPerBlock, job->rows * job->kept_of_row(job->pass - 1) - first),
      [&](int64_t i) { merge(*job, pointers, first + i); });
}

}  // namespace tangram::device
