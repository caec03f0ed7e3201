// Stands in for NCCL. A message is a file in the folder that the ranks' id names, and every
// collective is made of messages between all pairs.

#include <nccl.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <functional>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "tests/gpu/mock_driver/memory.h"
#include "tests/gpu/mock_driver/stream.h"

struct ncclComm {  // NOLINT(readability-identifier-naming)
  std::string path(int from, int to, int64_t number) const {
    return folder + "/" + std::to_string(from) + "_" + std::to_string(to) + "_" +
           std::to_string(number);
  }

  void send(const void* data, size_t bytes, int to) {
    const std::string name = path(rank, to, sent[to]++);
    std::ofstream(name + ".part", std::ios::binary)
        .write(mock_driver::elements(static_cast<const char*>(data), bytes), bytes);
    std::filesystem::rename(name + ".part", name);
  }

  void receive(void* data, size_t bytes, int from) {
    const std::string name = path(from, rank, received[from]++);
    while (!std::filesystem::exists(name))
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    if (std::filesystem::file_size(name) != bytes)
      throw std::runtime_error("the ranks' messages differ in size");
    std::ifstream(name, std::ios::binary).read(static_cast<char*>(data), bytes);
    std::filesystem::remove(name);
  }

  std::string folder;
  int rank;
  int size;
  std::vector<int64_t> sent = std::vector<int64_t>(size);
  std::vector<int64_t> received = std::vector<int64_t>(size);
};

namespace mock_driver {
namespace {

int open_groups = 0;
std::vector<std::function<void()>> receives;  // Of the open group.

template <typename Work>
ncclResult_t on_stream(ncclComm_t ranks, cudaStream_t stream, bool is_valid, Work work) {
  if (!ranks || !stream || !is_valid) return ncclInvalidArgument;
  if (!has_context() || is_capturing()) return ncclInvalidUsage;
  count("collectives");
  work();
  return ncclSuccess;
}

// This rank's result is made of what each sends from `step` elements times this rank's number on.
template <typename T>
void reduce(const void* input, void* output, size_t size, size_t step, ncclRedOp_t how,
            ncclComm& ranks) {
  for (int to = 0; to < ranks.size; ++to)
    ranks.send(static_cast<const T*>(input) + to * step, size * sizeof(T), to);
  T* const total = elements(static_cast<T*>(output), size);
  ranks.receive(total, size * sizeof(T), 0);
  std::vector<T> term(size);
  for (int from = 1; from < ranks.size; ++from) {
    ranks.receive(term.data(), size * sizeof(T), from);
    for (size_t i = 0; i < size; ++i)
      total[i] = how == ncclSum ? total[i] + term[i] : std::max(total[i], term[i]);
  }
}

ncclResult_t reduce(const void* input, void* output, size_t size, size_t step, ncclDataType_t type,
                    ncclRedOp_t how, ncclComm_t ranks, cudaStream_t stream) {
  decltype(&reduce<float>) in_type = nullptr;
  if (type == ncclFloat32) in_type = reduce<float>;
  if (type == ncclFloat64) in_type = reduce<double>;
  if (type == ncclInt32) in_type = reduce<int32_t>;
  if (type == ncclInt64) in_type = reduce<int64_t>;
  return on_stream(ranks, stream, in_type && (how == ncclSum || how == ncclMax),
                   [&] { enqueue([=] { in_type(input, output, size, step, how, *ranks); }); });
}

char* bytes_at(void* address, size_t bytes) { return elements(static_cast<char*>(address), bytes); }

}  // namespace

extern "C" {

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  std::snprintf(id->internal, sizeof id->internal, "%s", "nccl.XXXXXX");
  return mkdtemp(id->internal) ? ncclSuccess : ncclSystemError;
}

ncclResult_t ncclCommInitRank(ncclComm_t* ranks, int size, ncclUniqueId id, int rank) {
  if (!has_context() || !std::filesystem::is_directory(id.internal)) return ncclInvalidUsage;
  // As the real one does, it wants a device for each rank.
  const char* const device = std::getenv("CUDA_VISIBLE_DEVICES");
  const std::string claim = std::string(id.internal) + "/device" + (device ? device : "0");
  if (!std::filesystem::create_directory(claim)) return ncclInvalidUsage;
  *ranks = new ncclComm{id.internal, rank, size};
  return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t ranks) {
  delete ranks;
  return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void* input, void* output, size_t size, ncclDataType_t type,
                           ncclRedOp_t how, ncclComm_t ranks, cudaStream_t stream) {
  return reduce(input, output, size, 0, type, how, ranks, stream);
}

ncclResult_t ncclReduceScatter(const void* input, void* output, size_t size, ncclDataType_t type,
                               ncclRedOp_t how, ncclComm_t ranks, cudaStream_t stream) {
  return reduce(input, output, size, size, type, how, ranks, stream);
}

ncclResult_t ncclBroadcast(const void* input, void* output, size_t bytes, ncclDataType_t type,
                           int root, ncclComm_t ranks, cudaStream_t stream) {
  return on_stream(ranks, stream, type == ncclInt8, [&] {
    enqueue([=] {
      for (int to = 0; ranks->rank == root && to < ranks->size; ++to) ranks->send(input, bytes, to);
      ranks->receive(bytes_at(output, bytes), bytes, root);
    });
  });
}

ncclResult_t ncclAllGather(const void* input, void* output, size_t bytes, ncclDataType_t type,
                           ncclComm_t ranks, cudaStream_t stream) {
  return on_stream(ranks, stream, type == ncclInt8, [&] {
    enqueue([=] {
      char* const rows = bytes_at(output, ranks->size * bytes);
      for (int to = 0; to < ranks->size; ++to) ranks->send(input, bytes, to);
      for (int from = 0; from < ranks->size; ++from)
        ranks->receive(rows + from * bytes, bytes, from);
    });
  });
}

// Outside a group, the real ones could wait for one another.
ncclResult_t ncclSend(const void* input, size_t bytes, ncclDataType_t type, int to,
                      ncclComm_t ranks, cudaStream_t stream) {
  return on_stream(ranks, stream, type == ncclInt8 && open_groups > 0,
                   [&] { enqueue([=] { ranks->send(input, bytes, to); }); });
}

ncclResult_t ncclRecv(void* output, size_t bytes, ncclDataType_t type, int from, ncclComm_t ranks,
                      cudaStream_t stream) {
  return on_stream(ranks, stream, type == ncclInt8 && open_groups > 0, [&] {
    receives.emplace_back([=] { ranks->receive(bytes_at(output, bytes), bytes, from); });
  });
}

ncclResult_t ncclGroupStart() {
  ++open_groups;
  return ncclSuccess;
}

ncclResult_t ncclGroupEnd() {
  if (--open_groups != 0) return ncclInvalidUsage;
  for (std::function<void()>& work : std::exchange(receives, {})) enqueue(std::move(work));
  return ncclSuccess;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // extern "C"

}  // namespace mock_driver
