// Follows NaNs from where they are made, through an evaluation.

#ifndef COMPILER_REFERENCE_NANS_H_
#define COMPILER_REFERENCE_NANS_H_

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include <optional>
#include <string_view>
#include <vector>

#include "compiler/ir/graph.h"

namespace tangram::reference {

// A value during an evaluation.
struct Evaluated {
  Array array;
  // While NaNs are followed, an i64 for each element: the number of its cause, or 0 for no NaN.
  Array causes = {};
};

std::optional<int64_t> first_nan(const Array& array);

class NanCauses {
 public:
  Evaluated of_argument(const Array& argument, std::string_view description);
  // `op` has no regions.
  Evaluated of_result(ir::Op op, const std::vector<Evaluated>& operands, const Array& result);

  // The cause of the value's first NaN. OK if it has none.
  absl::Status explain(const Evaluated& value) const;

 private:
  // The NaNs that inherit no cause get a new one, which `describe` gives for the first of them.
  Evaluated settle(const Array& array, const Array& inherited,
                   absl::FunctionRef<absl::Status(int64_t)> describe);

  std::vector<absl::Status> causes_ = {absl::OkStatus()};
};

}  // namespace tangram::reference

#endif  // COMPILER_REFERENCE_NANS_H_
