#include "runtime/cuda/commands.h"

#include <algorithm>
#include <cstring>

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
  Issuer(const Program& program, const Handle* kernels, const Pointer* memories)
      : program_(program), kernels_(kernels), memories_(memories) {}

  void issue_body(Words next) {
    const Words end = next + 1 + *next;
    for (++next; next != end && is_well();) issue(next);
  }

 private:
  Pointer take_address(Words& next) const {
    Pointer address = memories_[next[0]] + next[1];
    next += 2;
    for (int64_t scan = 0; scan < scans_; ++scan) address += rows_[scan] * *next++;
    return address;
  }

  // No library function needs more than the first three.
  std::array<Pointer, 3> take_addresses(Words& next) const {
    std::array<Pointer, 3> addresses = {};
    for (int64_t i = 0, count = *next++; i < count; ++i) {
      const Pointer address = take_address(next);
      if (i < std::ssize(addresses)) addresses[i] = address;
    }
    return addresses;
  }

  static int64_t read_integer(Pointer address, int64_t bytes) {
    int64_t value = 0;
    Device::read(&value, address, bytes);
    return value << (64 - 8 * bytes) >> (64 - 8 * bytes);
  }

  void launch(Words& next) {
    const auto [kernel, blocks, threads, count] = take<std::array<int64_t, 4>>(next);
    for (int64_t i = 0; i < count; ++i) parameters_[i] = const_cast<Pointer*>(&memories_[*next++]);
    for (int64_t scan = 0; scan < scans_; ++scan) parameters_[count + scan] = &rows_[scan];
    api::launch(kernels_[kernel], blocks, 1, 1, threads, 1, 1, 0, Device::stream(),
                parameters_.data(), nullptr);
  }

  void scan(Words& next) {
    const auto [length, is_backwards] = take<std::array<int64_t, 2>>(next);
    const Words body = take_body(next);
    int64_t& row = rows_[scans_++];
    for (int64_t step = 0; step < length && is_well(); ++step) {
      row = is_backwards ? length - 1 - step : step;
      issue_body(body);
    }
    --scans_;
  }

  void repeat(Words& next) {
    const Pointer condition = take_address(next);
    const Words test = take_body(next);
    const Words body = take_body(next);
    // After a failed check the values mean nothing, and might keep the loop going for ever.
    const auto has_failed = [&] {
      return program_.has_checks && read_integer(memories_[0], 8) != 0;
    };
    for (issue_body(test); read_integer(condition, 1) != 0 && !has_failed(); issue_body(test))
      issue_body(body);
  }

  void branch(Words& next) {
    const Pointer index = take_address(next);
    const auto [bytes, count] = take<std::array<int64_t, 2>>(next);
    const int64_t chosen = std::clamp<int64_t>(read_integer(index, bytes), 0, count - 1);
    for (int64_t i = 0; i < count; ++i) {
      const Words body = take_body(next);
      if (i == chosen) issue_body(body);
    }
  }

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
        return multiply(matmul, program_.allows_tf32, a, b, take_address(next));
      }
      case Command::kFactor: {
        const auto job = take<MatrixJob>(next);
        return factor(job, take_addresses(next)[0]);
      }
      case Command::kFft: {
        const auto job = take<FftJob>(next);
        const auto [scratch, input, output] = take_addresses(next);
        return transform(job, input, output, scratch);
      }
    }
  }

  const Program& program_;
  const Handle* kernels_;
  const Pointer* memories_;
  int64_t scans_ = 0;  // That are open.
  std::array<int64_t, kMaxParameters> rows_;
  std::array<void*, kMaxParameters> parameters_;
};

}  // namespace

void issue_commands(const Program& program, const Handle* kernels, const Pointer* memories) {
  Issuer(program, kernels, memories).issue_body(program.body());
}

}  // namespace tangram::runtime::cuda
