#ifndef FRONTENDS_STABLEHLO_MASKS_H_
#define FRONTENDS_STABLEHLO_MASKS_H_

#include <string>
#include <string_view>

namespace tangram::stablehlo {

// A bit for each byte, the first lowest.
std::string packed_bits(std::string_view bytes);

// A large constant of bools is printed in hexadecimal: by newer MLIR with a byte for each element,
// and by ours with a bit. This gives the text with the first kind as the second. Everything else
// keeps its line and column.
std::string with_packed_masks(std::string_view text);

}  // namespace tangram::stablehlo

#endif  // FRONTENDS_STABLEHLO_MASKS_H_
