#include "runtime/cuda/commands.h"

#include <algorithm>
#include <cstring>

#include "runtime/cuda/collectives.h"
#include "runtime/cuda/conditions.h"
#include "runtime/cuda/convolution.h"
#include "runtime/cuda/dense.h"
#include "runtime/cuda/device.h"
#include "runtime/cuda/fft.h"

namespace tangram::runtime::cuda {
namespace {

using Words = const int64_t*;

template <typename T>
T take(Words& next) {
  T value;
  std::memcpy(static_cast<void*>(&value), next, sizeof value);
  next += sizeof value / sizeof(int64_t);
  return value;
}

Words take_body(Words& next) {
  const Words body = next;
  next += 1 + *body;
  return body;
}

class Issuer {
 public:
  Issuer(const Program& program, const Resources& resources, Issuing issuing)
      : program_(program),
        kernels_(resources.kernels),
        memories_(resources.memories),
        plans_(resources.plans),
        issuing_(issuing) {}

  void issue_body(Words next) {
    const Words end = next + 1 + *next;
    for (++next; next != end && is_well();) issue(next);
  }

 private:
  Pointer take_address(Words& next) const {
    Pointer address = memories_[next[0]] + next[1];
    next += 2;
    for (int64_t i = 0; i < open_; ++i) address += counters_[i] * *next++;
    return address;
  }

  // No library function needs more than the first five.
  std::array<Pointer, 5> take_addresses(Words& next) const {
    std::array<Pointer, 5> addresses = {};
    for (int64_t i = 0, count = *next++; i < count; ++i) {
      const Pointer address = take_address(next);
      if (i < std::ssize(addresses)) addresses[i] = address;
    }
    return addresses;
  }

  bool is_preparing() const { return issuing_ == Issuing::kPreparing; }

  static int64_t read_integer(Pointer address, int64_t bytes) {
    int64_t value = 0;
    Device::read(&value, address, bytes);
    return value << (64 - 8 * bytes) >> (64 - 8 * bytes);
  }

  void launch(Words& next) {
    const auto [kernel, blocks, threads, count] = take<std::array<int64_t, 4>>(next);
    for (int64_t i = 0; i < count; ++i) parameters_[i] = const_cast<Pointer*>(&memories_[*next++]);
    for (int64_t i = 0; i < open_; ++i) parameters_[count + i] = &counters_[i];
    if (is_preparing()) return;
    api::launch(kernels_[kernel], blocks, 1, 1, threads, 1, 1, 0, Device::stream(),
                parameters_.data(), nullptr);
  }

  void scan(Words& next) {
    const auto [length, is_backwards] = take<std::array<int64_t, 2>>(next);
    const Words body = take_body(next);
    int64_t* const own = &counters_[open_];
    open_ += kCountersOfScan;
    const int64_t steps = is_preparing() ? std::min<int64_t>(length, 1) : length;
    for (int64_t step = 0; step < steps && is_well(); ++step) {
      own[0] = is_backwards ? length - 1 - step : step;
      own[1] = step % 2;
      issue_body(body);
    }
    open_ -= kCountersOfScan;
  }

  void repeat(Words& next) {
    const Pointer condition = take_address(next);
    const Words test = take_body(next);
    const Words body = take_body(next);
    // After a failed check the values mean nothing, and might keep the loop going for ever.
    const Pointer failure = program_.has_checks ? memories_[kStatics] : 0;
    issue_body(test);
    if (issuing_ == Issuing::kRunning) {
      while (read_integer(condition, 1) != 0) {
        has_left_a_loop_ = failure != 0 && read_integer(failure, 8) != 0;
        if (has_left_a_loop_) break;
        issue_body(body);
        issue_body(test);
      }
    } else if (is_preparing()) {
      Condition::prepare();
      issue_body(body);
    } else {
      const Condition goes_on;
      const Condition::Test is_true{condition, 1, 1, -1, failure};
      goes_on.set(is_true);
      goes_on.guard(api::kWhile, [&] {
        issue_body(body);
        issue_body(test);
        goes_on.set(is_true);
      });
    }
  }

  void branch(Words& next) {
    const Pointer index = take_address(next);
    const auto [bytes, count] = take<std::array<int64_t, 2>>(next);
    if (issuing_ == Issuing::kCapturing) return capture_branches(index, bytes, 0, count, next);
    if (is_preparing()) Condition::prepare();
    const int64_t chosen =
        is_preparing() ? 0 : std::clamp<int64_t>(read_integer(index, bytes), 0, count - 1);
    for (int64_t i = 0; i < count; ++i) {
      const Words body = take_body(next);
      if (i == chosen || is_preparing()) issue_body(body);
    }
  }

  // Those from `first` up to `limit`, by halves, so that a call tests few conditions. An index
  // outside them chooses the nearest.
  void capture_branches(Pointer index, int64_t bytes, int64_t first, int64_t limit, Words& next) {
    if (limit - first == 1) return issue_body(take_body(next));
    const int64_t middle = first + (limit - first) / 2;
    const Condition is_lower;
    const Condition is_upper;
    is_lower.set({index, bytes, INT64_MIN, middle - 1});
    is_upper.set({index, bytes, middle, INT64_MAX});
    is_lower.guard(api::kIf, [&] { capture_branches(index, bytes, first, middle, next); });
    is_upper.guard(api::kIf, [&] { capture_branches(index, bytes, middle, limit, next); });
  }

  static void prepare_blas() { Device::blas(); }

  void issue(Words& next) {
    switch (take<Command>(next)) {
      case Command::kLaunch: return launch(next);
      case Command::kScan: return scan(next);
      case Command::kWhile: return repeat(next);
      case Command::kSwitch: return branch(next);
      case Command::kMatmul: {
        const auto matmul = take<Matmul>(next);
        const Pointer a = take_address(next);
        const Pointer b = take_address(next);
        const Pointer c = take_address(next);
        return is_preparing() ? prepare_blas() : multiply(matmul, program_.allows_tf32, a, b, c);
      }
      case Command::kFactor: {
        const auto job = take<MatrixJob>(next);
        const Pointer scratch = take_addresses(next)[0];
        // Of these, only cuBLAS's triangular solves are ever captured.
        return is_preparing() ? prepare_blas() : factor(job, scratch);
      }
      case Command::kFft: {
        const auto job = take<FftJob>(next);
        const auto [scratch, input, output, none, nor] = take_addresses(next);
        return is_preparing() ? prepare(job, plans_)
                              : transform(job, plans_, input, output, scratch);
      }
      case Command::kConvolve: {
        const auto job = take<ConvolutionJob>(next);
        const auto [scratch, a, b, result, none] = take_addresses(next);
        return is_preparing()
                   ? prepare(job, program_.allows_tf32, plans_)
                   : convolve(job, program_.allows_tf32, plans_, {a, b, result}, scratch);
      }
      case Command::kCollective: {
        const auto job = take<mpi::Job>(next);
        const auto addresses = take_addresses(next);
        if (is_preparing() || has_left_a_loop_) return;
        return communicate(job, addresses[1], addresses[2 + job.has_token], addresses[4]);
      }
    }
  }

  const Program& program_;
  const Handle* kernels_;
  const Pointer* memories_;
  Plans& plans_;
  Issuing issuing_;
  // Because a check has failed. This rank is then out of step with the others.
  bool has_left_a_loop_ = false;
  int64_t open_ = 0;  // The counters of the scans around the command.
  std::array<int64_t, kMaxParameters> counters_;
  std::array<void*, kMaxParameters> parameters_;
};

}  // namespace

void issue_commands(const Program& program, const Resources& resources, Issuing issuing) {
  Issuer(program, resources, issuing).issue_body(program.body());
}

}  // namespace tangram::runtime::cuda
