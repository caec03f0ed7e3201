// Tensors to and from the nested arrays of GradBench's messages.

#ifndef TANGRAM_BENCHMARKS_GRADBENCH_JSON_H_
#define TANGRAM_BENCHMARKS_GRADBENCH_JSON_H_

#include <llvm/Support/JSON.h>
#include <tangram/tangram.h>

#include <cstdint>
#include <string>

namespace gradbench {

namespace tg = tangram;

using Json = llvm::json::Value;
using JsonObject = llvm::json::Object;

// These throw if `object` has no such field, or one of another type.
const Json& field(const Json& object, llvm::StringRef key);
bool bool_field(const Json& object, llvm::StringRef key);
double number_field(const Json& object, llvm::StringRef key);
std::int64_t count_field(const Json& object, llvm::StringRef key);  // At least 1.
std::string string_field(const Json& object, llvm::StringRef key);
tg::Tensor tensor_field(const Json& object, llvm::StringRef key);  // f64.
tg::Tensor index_field(const Json& object, llvm::StringRef key);   // i32.

tg::Tensor to_tensor(const Json& value);
Json to_json(const tg::Tensor& tensor);

}  // namespace gradbench

#endif  // TANGRAM_BENCHMARKS_GRADBENCH_JSON_H_
