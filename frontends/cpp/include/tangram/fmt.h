// Optional: needs fmt 9 or later.

#ifndef TANGRAM_FMT_H_
#define TANGRAM_FMT_H_

#include <fmt/format.h>

#include <string>
#include <string_view>

#include "tangram/tensor.h"

// As to_string(). A specification, as in "{:.3f}", is that of a double, and applies to each float.
template <>
struct fmt::formatter<tangram::Tensor> {
  constexpr auto parse(format_parse_context& context) {
    const auto* const first = context.begin();
    const auto* const last = formatter<double>().parse(context);
    specification_ = {first, last};
    if (specification_.find('{') != std::string_view::npos)
      throw format_error("a tensor's width and precision have to be in the format string");
    return last;
  }

  auto format(const tangram::Tensor& tensor, format_context& context) const {
    const std::string pattern = "{:" + std::string(specification_) + "}";
    const auto spell = [&](double x) { return fmt::format(fmt::runtime(pattern), x); };
    const std::string text =
        specification_.empty() ? tangram::to_string(tensor) : tangram::to_string(tensor, spell);
    return fmt::format_to(context.out(), "{}", text);
  }

 private:
  std::string_view specification_;
};

#endif  // TANGRAM_FMT_H_
