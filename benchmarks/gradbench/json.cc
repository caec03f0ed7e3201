#include "benchmarks/gradbench/json.h"

#include <cmath>
#include <optional>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

namespace gradbench {
namespace {

using Extents = std::span<const std::int64_t>;

template <typename T>
T require(std::optional<T> value, llvm::StringRef key, const std::string& type) {
  if (!value) throw std::runtime_error("the field '" + key.str() + "' has to be " + type);
  return *value;
}

// Going by the first item of each array.
tg::Shape shape_of(const Json& value) {
  tg::Shape shape;
  for (const auto* array = value.getAsArray(); array != nullptr;
       array = array->empty() ? nullptr : array->front().getAsArray())
    shape.push_back(std::ssize(*array));
  return shape;
}

void append_elements(const Json& value, Extents shape, std::vector<double>& elements) {
  if (shape.empty()) {
    const std::optional<double> number = value.getAsNumber();
    if (!number) throw std::runtime_error("an element of a tensor has to be a number");
    elements.push_back(*number);
    return;
  }
  const llvm::json::Array* array = value.getAsArray();
  if (array == nullptr || std::ssize(*array) != shape[0])
    throw std::runtime_error("the rows of a tensor differ in length");
  for (const Json& item : *array) append_elements(item, shape.subspan(1), elements);
}

Json nested(std::span<const double> elements, Extents shape) {
  if (shape.empty()) {
    if (!std::isfinite(elements[0]))
      throw std::runtime_error("the result has an infinity or a NaN, which JSON cannot hold");
    return elements[0];
  }
  llvm::json::Array rows;
  for (std::int64_t i = 0; i < shape[0]; ++i) {
    const std::size_t size = elements.size() / shape[0];
    rows.push_back(nested(elements.subspan(i * size, size), shape.subspan(1)));
  }
  return rows;
}

}  // namespace

const Json& field(const Json& object, llvm::StringRef key) {
  const JsonObject* fields = object.getAsObject();
  const Json* value = fields == nullptr ? nullptr : fields->get(key);
  if (value == nullptr) throw std::runtime_error("the field '" + key.str() + "' is missing");
  return *value;
}

bool bool_field(const Json& object, llvm::StringRef key) {
  return require(field(object, key).getAsBoolean(), key, "true or false");
}

double number_field(const Json& object, llvm::StringRef key) {
  return require(field(object, key).getAsNumber(), key, "a number");
}

std::int64_t count_field(const Json& object, llvm::StringRef key) {
  const std::optional<std::int64_t> count = field(object, key).getAsInteger();
  return require(count > 0 ? count : std::nullopt, key, "a positive integer");
}

std::string string_field(const Json& object, llvm::StringRef key) {
  return require(field(object, key).getAsString(), key, "a string").str();
}

tg::Tensor tensor_field(const Json& object, llvm::StringRef key) {
  return tg::named(key, to_tensor(field(object, key)));
}

tg::Tensor index_field(const Json& object, llvm::StringRef key) {
  const tg::Tensor numbers = to_tensor(field(object, key));
  return tg::named(key, tg::tensor(numbers.to_vector<std::int32_t>(), numbers.shape()));
}

tg::Tensor to_tensor(const Json& value) {
  const tg::Shape shape = shape_of(value);
  std::vector<double> elements;
  append_elements(value, shape, elements);
  return tg::tensor(elements, shape);
}

Json to_json(const tg::Tensor& tensor) { return nested(tensor.to_vector(), tensor.shape()); }

}  // namespace gradbench
