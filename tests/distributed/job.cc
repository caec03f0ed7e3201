// For jobs.sh: ways in which rank 1 fails while the others wait for it, and a library.

#include <tangram/distributed.h>
#include <tangram/tangram.h>

#include <csignal>
#include <cstdio>
#include <stdexcept>
#include <string_view>

namespace {

namespace tg = tangram;
namespace dist = tangram::distributed;
using tg::Tensor;

void write_library() {
  const auto loss = [](const Tensor& w, const Tensor& x) {
    return dist::all_reduce(square(dist::replicated(w)) * x);
  };
  tg::Library()
      .add("slope", tg::grad(loss), tg::zeros({}), tg::zeros({}))
      .add(
          "halo", [](const Tensor& x) { return dist::with_halo(x); }, tg::zeros({1}))
      .add(
          "gather", [](const Tensor& x) { return dist::all_gather(x); }, tg::zeros({1}))
      .save("libshared.so");
}

Tensor steps(const Tensor& start, std::string_view fault) {
  const auto step = [&](const Tensor& i, const Tensor& x) {
    const Tensor is_time = (i == 3) & (dist::this_rank() == 1);
    if (fault == "check") tg::check(~is_time, "the step is unstable");
    if (fault != "index") return dist::all_reduce(x);
    // The select leaves it open whether the bad element is needed.
    return dist::all_reduce(select(x > 0, x[select(is_time, i, 0)], x));
  };
  return tg::for_loop(0, 10, step, start);
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): that is one of the ways to fail.
int main(int, char** argv) {
  const std::string_view fault = argv[1];
  if (fault == "library") return write_library(), 0;
  if (dist::rank() == 1) {
    if (fault == "kill") std::raise(SIGKILL);
    if (fault == "throw") throw std::runtime_error("it cannot read its data");
    if (fault == "exit") return std::fputs("it cannot read its data\n", stderr), 3;
  }
  try {
    if (fault == "uneven") dist::all_gather(tg::ones({3 - dist::rank()}));
    if (fault == "types") dist::all_reduce(dist::rank() == 1 ? tg::tensor(1) : tg::tensor(1.F));
    tg::jit([&](const Tensor& x) { return steps(x, fault); })(tg::ones({3}));
  } catch (const tg::Error&) {
    return 0;  // Even so, the job has to end with the message.
  }
}
