// The codes are those of StableHLO's VhloBytecode.cpp, and the ops' attributes those of VhloOps.td.
// Neither ever changes: a new op has a new version in its name.

#include "frontends/stablehlo/vhlo.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "compiler/ir/type.h"
#include "frontends/stablehlo/masks.h"
#include "frontends/stablehlo/syntax.h"

namespace tangram::stablehlo {
namespace {

using ir::Cursor;
using ir::expect;
using Tables = ir::BytecodeTables;
using Text = std::string_view;

enum TypeCode { kBool = 0, kComplex = 1, kFunction = 8, kTensor = 20, kToken = 22, kNone = 33 };

enum AttributeCode {
  kArray = 1,
  kBoolean = 2,
  kDictionary = 6,
  kInteger = 9,
  kString = 14,
  kElements = 15,
  kType = 17,
  kAccuracy = 20,
};

const std::map<uint64_t, Text>& scalar_types() {
  static const auto* const types = new std::map<uint64_t, Text>{
      {0, "i1"},       {2, "bf16"},   {3, "f16"},   {4, "f32"},   {5, "f64"},
      {6, "f8E4M3FN"}, {7, "f8E5M2"}, {9, "index"}, {10, "i4"},   {11, "i8"},
      {12, "i16"},     {13, "i32"},   {14, "i64"},  {15, "ui4"},  {16, "ui8"},
      {17, "ui16"},    {18, "ui32"},  {19, "ui64"}, {33, "none"}, {34, "tf32"}};
  return *types;
}

const std::map<uint64_t, std::vector<Text>>& enumerations() {
  static const auto* const all = new std::map<uint64_t, std::vector<Text>>{
      {3, {"EQ", "NE", "GE", "GT", "LE", "LT"}},
      {4, {"NOTYPE", "FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED"}},
      {7, {"FFT", "IFFT", "RFFT", "IRFFT"}},
      {12, {"DEFAULT", "THREE_FRY", "PHILOX"}},
      {16, {"INVALID", "NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"}},
      {19, {"DEFAULT", "HIGHEST", "TOLERANCE"}}};
  return *all;
}

// An op's attributes are stored without their names, in the order of those.
std::vector<Text> attribute_names(Text op) {
  static const auto* const names = new std::map<Text, Text>{
      {"broadcast_in_dim_v1", "broadcast_dimensions"},
      {"call_v1", "callee"},
      {"cholesky_v1", "lower"},
      {"compare_v1", "compare_type comparison_direction"},
      {"composite_v1", "composite_attributes decomposition name version"},
      {"composite_v2", "composite_attributes decomposition name version"},
      {"concatenate_v1", "dimension"},
      {"constant_v1", "value"},
      {"convolution_v1",
       "batch_group_count feature_group_count input_0 input_1 input_2 kernel_1 kernel_0 kernel_2 "
       "lhs_dilation output_0 output_1 output_2 padding precision_config rhs_dilation "
       "window_reversal window_strides"},
      {"custom_call_v1",
       "api_version backend_config call_target_name called_computations has_side_effect "
       "operand_layouts output_operand_aliases result_layouts"},
      {"custom_call_v2",
       "api_version backend_config call_target_name called_computations has_side_effect "
       "operand_layouts output_operand_aliases result_layouts result_tilings"},
      {"dot_general_v1",
       "lhs_batching_dimensions lhs_contracting_dimensions precision_config "
       "rhs_batching_dimensions rhs_contracting_dimensions"},
      {"dot_general_v2",
       "accumulation_type allow_imprecise_accumulation lhs_batching_dimensions lhs_component_count "
       "lhs_contracting_dimensions lhs_precision_type num_primitive_operations precision_config "
       "rhs_batching_dimensions rhs_component_count rhs_contracting_dimensions rhs_precision_type"},
      {"dynamic_broadcast_in_dim_v1",
       "broadcast_dimensions known_expanding_dimensions known_nonexpanding_dimensions"},
      {"dynamic_gather_v1",
       "collapsed_slice_dims index_vector_dim indices_are_sorted offset_dims start_index_map"},
      {"dynamic_gather_v2",
       "collapsed_slice_dims index_vector_dim indices_are_sorted offset_dims operand_batching_dims "
       "start_index_map start_indices_batching_dims"},
      {"dynamic_iota_v1", "iota_dimension"},
      {"dynamic_slice_v1", "slice_sizes"},
      {"fft_v1", "fft_length fft_type"},
      {"func_v1", "arg_attrs function_type res_attrs sym_name sym_visibility"},
      {"gather_v1",
       "collapsed_slice_dims index_vector_dim indices_are_sorted offset_dims slice_sizes "
       "start_index_map"},
      {"gather_v2",
       "collapsed_slice_dims index_vector_dim indices_are_sorted offset_dims operand_batching_dims "
       "slice_sizes start_index_map start_indices_batching_dims"},
      {"get_dimension_size_v1", "dimension"},
      {"iota_v1", "iota_dimension"},
      {"pad_v1", "edge_padding_high edge_padding_low interior_padding"},
      {"reduce_precision_v1", "exponent_bits mantissa_bits"},
      {"reduce_v1", "dimensions"},
      {"reduce_window_v1",
       "base_dilations padding window_dilations window_dimensions window_strides"},
      {"reverse_v1", "dimensions"},
      {"rng_bit_generator_v1", "rng_algorithm"},
      {"scatter_v1",
       "index_vector_dim indices_are_sorted inserted_window_dims scatter_dims_to_operand_dims "
       "unique_indices update_window_dims"},
      {"scatter_v2",
       "index_vector_dim indices_are_sorted input_batching_dims inserted_window_dims "
       "scatter_dims_to_operand_dims scatter_indices_batching_dims unique_indices "
       "update_window_dims"},
      {"select_and_scatter_v1", "padding window_dimensions window_strides"},
      {"slice_v1", "limit_indices start_indices strides"},
      {"sort_v1", "dimension is_stable"},
      {"transpose_v1", "permutation"},
      {"triangular_solve_v1", "left_side lower transpose_a unit_diagonal"}};
  const auto found = names->find(op);
  if (found != names->end()) return absl::StrSplit(found->second, ' ');
  return {};
}

// The second versions of these have an attribute, and the first have none.
bool has_accuracy(Text op) {
  constexpr auto kOps = std::to_array<Text>(
      {"cbrt_v2", "cosine_v2", "exponential_minus_one_v2", "exponential_v2", "log_plus_one_v2",
       "log_v2", "logistic_v2", "rsqrt_v2", "sine_v2", "sqrt_v2", "tan_v2", "tanh_v2"});
  return std::ranges::count(kOps, op) > 0;
}

struct Elements {
  // After the attribute's code.
  Elements(Cursor& in, Tables& tables) : type(in.number()), bytes(in.bytes(in.number())) {
    Cursor tensor = tables.open_type(type);
    expect(tensor.number() == kTensor, "a constant is no tensor");
    for (uint64_t rank = tensor.number(); rank > 0; --rank) {
      const int64_t size = tensor.signed_number();
      expect(size >= 0 && !__builtin_mul_overflow(count, size, &count), "a shape is impossible");
    }
    is_bool = tables.open_type(tensor.number()).number() == kBool;
  }

  // Bools are stored as bits or as bytes, and MLIR's parser takes bits.
  std::string packed() const {
    if (!is_bool || std::ssize(bytes) != count) return std::string(bytes);
    return count == 1 ? std::string(1, bytes[0] != 0 ? '\xFF' : '\0') : packed_bits(bytes);
  }

  Ints integers() const {
    expect(count <= 2 * ir::kMaxRank, "a list of axes is too long");
    const std::string all = packed();
    Ints values;
    for (int64_t i = 0; i < count; ++i) {
      Cursor in(all);
      const bool is_splat = all.size() == (is_bool ? 1 : 8);
      if (!is_splat) in.bytes(is_bool ? i / 8 : i * 8);
      values.push_back(
          static_cast<int64_t>(is_bool ? in.little_endian(1) >> (i % 8) & 1 : in.little_endian(8)));
    }
    return values;
  }

  uint64_t type;
  Text bytes;
  int64_t count = 1;
  bool is_bool = false;
};

int64_t integer_in(Cursor& in, Tables& tables) {
  const uint64_t type = tables.open_type(in.number()).number();
  const bool is_byte = type == kBool || type == 11 || type == 16;
  return is_byte ? static_cast<int64_t>(in.little_endian(1)) : in.signed_number();
}

std::string string_at(uint64_t index, Tables& tables) {
  Cursor in = tables.open_attribute(index);
  expect(in.number() == kString, "an attribute is of the wrong kind");
  return tables.quoted_string(in.number());
}

Ints integers_at(uint64_t index, Tables& tables) {
  Cursor in = tables.open_attribute(index);
  const uint64_t code = in.number();
  expect(code == kInteger || code == kElements, "an attribute is of the wrong kind");
  return code == kInteger ? Ints{integer_in(in, tables)} : Elements(in, tables).integers();
}

using Attributes = std::map<std::string, std::string>;

// Empty for one that stands for no attribute.
std::string spell_property(Text name, uint64_t index, Tables& tables) {
  Cursor in = tables.open_attribute(index);
  const uint64_t code = in.number();
  if (name == "callee") return "@" + string_at(index, tables);
  if (code == kElements && name != "value") {
    const Ints values = integers_at(index, tables);
    return name.starts_with("known_") ? "" : fmt::format("{}", values);
  }
  if (code == kType && name != "function_type") {
    const uint64_t type = tables.open_type(in.number()).number();
    expect(scalar_types().contains(type), "it has a type that is not supported");
    return type == kNone ? "" : fmt::format("\"{}\"", scalar_types().at(type));
  }
  if (code == kArray && in.number() == 0) return "";
  if (code == kString && string_at(index, tables) == "\"\"") return "";
  return tables.attribute(index);
}

// From the axes of each role, to the role of each axis.
void gather_roles(const std::map<Text, uint64_t>& properties, Tables& tables, Attributes& spelled) {
  for (const Text roles : kConvolutionRoles) {
    Ints axes;
    for (const char role : {'0', '1', '2'}) {
      const std::string name = fmt::format("{}_{}", roles.substr(0, roles.find('_')), role);
      axes = ir::concat(axes, integers_at(properties.at(name), tables));
      spelled.erase(name);
    }
    expect(std::ranges::is_permutation(axes, ir::all_axes(std::ssize(axes))),
           "a convolution's axes are wrong");
    spelled[std::string(roles)] = fmt::format("{}", ir::inverse_permutation(axes));
  }
}

class Vhlo final : public ir::Codec {
 public:
  Text dialect() const override { return "vhlo"; }

  std::string spell_type(Cursor& in, Tables& tables) const override {
    const auto type = [&] { return tables.type(in.number()); };
    switch (const uint64_t code = in.number()) {
      case kComplex: return absl::StrCat("complex<", type(), ">");
      case kFunction: {
        const std::string inputs = in.list(type);
        return absl::StrCat("(", inputs, ") -> (", in.list(type), ")");
      }
      case kTensor: {
        const std::string sizes = in.sizes();
        return absl::StrCat("tensor<", sizes, type(), ">");
      }
      case kToken: return "!stablehlo.token";
      default:
        expect(scalar_types().contains(code), "it has a type that is not supported");
        return std::string(scalar_types().at(code));
    }
  }

  std::string spell_attribute(Cursor& in, Tables& tables) const override {
    const auto attribute = [&] { return tables.attribute(in.number()); };
    const auto item = [&] {
      const std::string name = string_at(in.number(), tables);
      return absl::StrCat(name, " = ", attribute());
    };
    switch (const uint64_t code = in.number()) {
      case kArray: return absl::StrCat("[", in.list(attribute), "]");
      case kBoolean: return in.number() != 0 ? "true" : "false";
      case kDictionary: return absl::StrCat("{", in.list(item), "}");
      case kInteger: return absl::StrCat(integer_in(in, tables), " : i64");
      case kString: return tables.quoted_string(in.number());
      case kType: return tables.type(in.number());
      case kElements: {
        const Elements elements(in, tables);
        const std::string digits = absl::BytesToHexString(elements.packed());
        return absl::StrCat(elements.count == 0 ? "dense<" : "dense<\"0x" + digits + "\"",
                            "> : ", tables.type(elements.type));
      }
      case kAccuracy:
        for (int tolerance = 0; tolerance < 3; ++tolerance) in.number();
        return attribute();
      default:
        if (enumerations().contains(code))
          return fmt::format("\"{}\"", ir::checked_at(enumerations().at(code), in.number()));
        in.skip_rest();  // No op that is supported reads it.
        return "unit";
    }
  }

  Op spell_op(Text name, Cursor stored, Text parent, Tables& tables) const override {
    const Text plain = name.substr(0, name.rfind("_v"));
    const bool is_func =
        plain == "func" || plain == "call" || (plain == "return" && parent == "func.func");
    const std::vector<Text> names =
        has_accuracy(name) ? std::vector<Text>{"result_accuracy"} : attribute_names(name);
    std::map<Text, uint64_t> properties;
    Attributes spelled;
    for (const Text own : names) {
      properties[own] = stored.number();
      if (std::string text = spell_property(own, properties[own], tables); !text.empty())
        spelled[std::string(own)] = std::move(text);
    }
    if (name == "convolution_v1") gather_roles(properties, tables, spelled);
    if (spelled.contains("accumulation_type")) spelled["algorithm"] = "{}";
    // One that this table does not know keeps its version, and is refused under that name.
    Op op{absl::StrCat(is_func ? "func." : "stablehlo.", stored.is_done() ? plain : name), {}};
    for (const auto& [own, text] : spelled)
      absl::StrAppend(&op.properties, op.properties.empty() ? "" : ", ", own, " = ", text);
    return op;
  }
};

}  // namespace

const ir::Codec& vhlo_codec() {
  static const auto* const codec = new Vhlo;
  return *codec;
}

}  // namespace tangram::stablehlo
