#include "compiler/driver/entry.h"

#include "compiler/ir/spreads.h"
#include "compiler/passes/shapes/bounded_extents.h"

namespace tangram::driver {

absl::StatusOr<Entry> Entry::of(ir::Function function, const passes::Layouts& layouts) {
  TG_RETURN_IF_ERROR(check_spreads(function, /*trusts_arguments=*/true));
  Entry entry(function);
  if (!layouts.is_row_major()) {
    TG_ASSIGN_OR_RETURN(entry.copy_, apply_layouts(entry.function_, layouts));
    entry.function_ = entry.copy_.value().entry();
  }
  if (passes::has_bounded_extents(entry.function_)) {
    entry.bounded_results_ = entry.results();
    TG_ASSIGN_OR_RETURN(entry.copy_, passes::with_padded_results(entry.function_));
    entry.function_ = entry.copy_.value().entry();
  }
  TG_RETURN_IF_ERROR(require_static(entry.function_));
  return entry;
}

std::vector<Array> cropped(const ir::Types& bounded_results, std::vector<Array> padded) {
  return bounded_results.empty() ? std::move(padded)
                                 : passes::crop_results(bounded_results, padded);
}

}  // namespace tangram::driver
