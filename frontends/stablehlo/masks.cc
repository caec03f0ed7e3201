#include "frontends/stablehlo/masks.h"

#include <llvm/ADT/StringExtras.h>

#include <cstdint>

namespace tangram::stablehlo {
namespace {

// Whether `rest` goes on as `"> : tensor<2x3xi1>`, with `count` elements.
bool ends_mask_of(llvm::StringRef rest, uint64_t count) {
  for (const llvm::StringRef token : {"\"", ">", ":", "tensor<"}) {
    rest = rest.ltrim();
    if (!rest.consume_front(token)) return false;
  }
  for (uint64_t size = 0; !rest.consumeInteger(10, size); count /= size) {
    if (size == 0 || count % size != 0 || !rest.consume_front("x")) return false;
  }
  return count == 1 && rest.starts_with("i1>");
}

}  // namespace

std::string packed_bits(std::string_view bytes) {
  std::string bits((bytes.size() + 7) / 8, '\0');
  for (size_t i = 0; i < bytes.size(); ++i)
    bits[i / 8] = static_cast<char>(bits[i / 8] | (bytes[i] != 0 ? 1 << (i % 8) : 0));
  return bits;
}

std::string with_packed_masks(std::string_view text) {
  constexpr std::string_view kStart = "dense<\"0x";
  std::string packed(text);
  for (size_t start = text.find(kStart); start != std::string_view::npos;
       start = text.find(kStart, start)) {
    start += kStart.size();
    const llvm::StringRef digits = llvm::StringRef(text.substr(start)).take_while(llvm::isHexDigit);
    if (digits.empty() || digits.size() % 2 != 0 ||
        !ends_mask_of(text.substr(start + digits.size()), digits.size() / 2))
      continue;
    std::string spelled = llvm::toHex(packed_bits(llvm::fromHex(digits))) + '"';
    spelled.resize(digits.size() + 1, ' ');
    packed.replace(start, spelled.size(), spelled);
  }
  return packed;
}

}  // namespace tangram::stablehlo
