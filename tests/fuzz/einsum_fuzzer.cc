#include <tangram/tangram.h>

#include <algorithm>
#include <cstdlib>

namespace tg = tangram;

// The equation, a newline, and the operands' shapes between commas, with a digit for each extent.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  const std::string_view equation = text.substr(0, text.find('\n'));
  std::vector<tg::Shape> shapes(1);
  int64_t work = 1;
  for (const char c : text.substr(std::min(equation.size() + 1, size))) {
    if (c == ',') {
      shapes.emplace_back();
    } else {
      work *= std::max<int64_t>(shapes.back().emplace_back(c & 3), 1);
    }
    if (work > 4096) return -1;
  }
  try {
    std::vector<tg::Tensor> operands;
    operands.reserve(shapes.size());
    for (const tg::Shape& shape : shapes) operands.push_back(tg::ones(shape));
    const std::vector<double> sums = tg::einsum(equation, operands).to_vector();
    // Each is the number of the same terms.
    if (std::ranges::adjacent_find(sums, std::not_equal_to()) != sums.end()) std::abort();
  } catch (const tg::Error&) {
    return 0;
  }
  return 0;
}
