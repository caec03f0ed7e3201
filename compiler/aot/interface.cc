#include "compiler/aot/interface.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "compiler/aot/names.h"
#include "compiler/ir/checks.h"
#include "compiler/ir/ranks.h"
#include "compiler/support/status.h"
#include "runtime/standalone.h"

namespace tangram::aot {
namespace {

using absl::AsciiStrToUpper;

constexpr std::string_view kHeader = R"({mark}
 *
 * Runs on: {machine}
 * Link with: {link_flags}
 * (A shared library needs none of those.)
 *
 * Arrays are dense and row-major. No output may overlap another argument. `workspace` is NULL,
 * or the function's WORKSPACE_BYTES of memory that no other call is using; a call that is given one need not
 * allocate it. Several threads may call at once. Each function returns a tangram_status.
 */

#ifndef TANGRAM_LIBRARY_{guard}_H_
#define TANGRAM_LIBRARY_{guard}_H_

#include <stdbool.h>
#include <stdint.h>

#ifndef TANGRAM_LIBRARY_TYPES_
#define TANGRAM_LIBRARY_TYPES_
enum tangram_status {{
  TANGRAM_OK = 0,
  TANGRAM_FAILED_CHECK = 1,       /* One of the function's own. The outputs mean nothing. */
  TANGRAM_BAD_ARGUMENT = 2,       /* A pointer is null, or memory overlaps. */
  TANGRAM_NO_MEMORY = 3,          /* For a workspace, or on the GPU. */
  TANGRAM_UNSUITABLE_MACHINE = 4, /* It lacks an instruction set or a GPU, say. */
  TANGRAM_GPU_FAILURE = 5,
  TANGRAM_FAILED_CALL = 6         /* A function of yours has failed. The outputs mean nothing. */
}};
typedef uint16_t tangram_f16; /* The bits. */
typedef uint16_t tangram_bf16;
typedef struct {{ float re, im; }} tangram_c64;
typedef struct {{ double re, im; }} tangram_c128;
#endif

#ifdef __cplusplus
extern "C" {{
#endif

/* Why this thread's last call that failed did so. */
const char* {last_error}(void);
{release}{communicator}{imports}{functions}
#ifdef __cplusplus
}}
#endif

#endif
)";

constexpr std::string_view kCommunicator = R"(
/* From now on the ranks are those of an MPI_Comm, cast to uintptr_t, and not of MPI_COMM_WORLD.
 * One thread at a time may call a function that has collectives. Its failure ends all ranks. */
int {}(uintptr_t communicator);
)";

constexpr std::string_view kCasadiFunction = R"(
/* By CasADi's convention, and not by that above. */
int {f}(const double** arg, double** res, {int}* iw, double* w, {mem} mem);
int {f}_work({int}* sz_arg, {int}* sz_res, {int}* sz_iw, {int}* sz_w);
{int} {f}_n_in(void);
{int} {f}_n_out(void);
const {int}* {f}_sparsity_in({int} i);
const {int}* {f}_sparsity_out({int} i);
)";

// The runs of ASCII letters and digits in `name`, with underscores between.
std::string words_of(std::string name) {
  std::ranges::replace_if(name, [](char c) { return !absl::ascii_isalnum(c); }, ' ');
  return fmt::format("{}", fmt::join(absl::StrSplit(name, ' ', absl::SkipEmpty()), "_"));
}

// The prefix keeps a name clear of keywords and macros. Names differ in upper case too.
std::vector<Interface::Parameter> parameters_of(std::string_view prefix,
                                                const std::vector<ir::Parameter>& own) {
  std::vector<Interface::Parameter> parameters;
  absl::flat_hash_set<std::string> taken;
  for (const ir::Parameter& parameter : own) {
    const std::string position = std::to_string(parameters.size());
    const std::string words = words_of(parameter.name);
    std::string name = fmt::format("{}_{}", prefix, words.empty() ? position : words);
    while (!taken.insert(AsciiStrToUpper(name)).second) name += "_" + position;
    parameters.push_back({std::move(name), parameter.value.type()});
  }
  return parameters;
}

std::string c_type(DType dtype) {
  if (dtype == DType::boolean) return "bool";
  if (is_integer(dtype))
    return fmt::format("{}int{}_t", is_unsigned(dtype) ? "u" : "", 8 * size_of(dtype));
  if (is_half(dtype) || is_complex(dtype)) return fmt::format("tangram_{}", name_of(dtype));
  return dtype == DType::f32 ? "float" : "double";
}

std::string declare_imports(const std::set<std::string>& names) {
  if (names.empty()) return "";
  std::string text =
      "\n/* The program has to define these. <tangram/frame.h> has the structure. */\nstruct "
      "tangram_frame;\n";
  for (const std::string& name : names)
    text += fmt::format("const char* {}(const struct tangram_frame* frame);\n", name);
  return text;
}

std::string declare_release(const Interface& interface) {
  if (!interface.is_for_gpu) return "";
  return fmt::format(
      "\n/* Frees all that the library holds on the GPU. A later call takes it again. */\nvoid "
      "{}(void);\n",
      interface.release());
}

std::string declare(const Interface::Function& function) {
  if (function.casadi) {
    const bool is_for_acados = function.casadi->abi == Abi::kAcados;
    return fmt::format(kCasadiFunction, fmt::arg("f", function.name),
                       fmt::arg("int", is_for_acados ? "int" : "long long"),
                       fmt::arg("mem", is_for_acados ? "void*" : "int"));
  }
  const std::string macro = AsciiStrToUpper(function.name);
  const int64_t bytes = function.workspace_bytes;
  std::string macros = fmt::format("#define {}_WORKSPACE_BYTES {}\n", macro,
                                   bytes > 0 ? bytes + runtime::kWorkspaceAlignment : 0);
  std::string parameters;
  const auto add = [&](std::string_view qualifier, const Interface::Parameter& parameter) {
    const auto& [name, type] = parameter;
    parameters +=
        fmt::format("    {}{}* {}, /* {} */\n", qualifier, c_type(type.dtype), name, type);
    if (type.rank() == 0) return;
    macros +=
        fmt::format("#define {0}_{1}_SHAPE {{{2}}}\n#define {0}_{1}_SIZE {3}\n", macro,
                    AsciiStrToUpper(name), fmt::join(type.sizes(), ", "), type.element_count());
  };
  for (const Interface::Parameter& input : function.inputs) add("const ", input);
  for (const Interface::Parameter& output : function.outputs) add("", output);
  return fmt::format("\n{}int {}(\n{}    void* workspace);\n", macros, function.name, parameters);
}

}  // namespace

absl::StatusOr<Interface> interface_of(std::string_view name, std::span<const Export> exports) {
  Interface interface{words_of(std::string(name)), {}};
  if (interface.name.empty() || !absl::ascii_isalpha(interface.name[0]))
    return error("the library's name, `{}`, has to start with a letter, as its C names do", name);
  if (name == "stdint" || name == "stdbool")
    return error("the library's header would hide <{}.h>, which it includes; rename it", name);
  if (exports.empty()) return error("the library has no functions");
  absl::flat_hash_set<std::string> taken = {AsciiStrToUpper(interface.last_error())};
  for (const auto& [own_name, function, casadi] : exports) {
    const std::string words = words_of(own_name);
    if (words.empty())
      return error("the function's name, `{}`, has no ASCII letter or digit for C", own_name);
    const std::string symbol =
        fmt::format("{}{}_{}", casadi ? casadi->prefix : "", interface.name, words);
    TG_RETURN_IF_ERROR(check_symbol(symbol));
    if (!taken.insert(AsciiStrToUpper(symbol)).second)
      return error("two of the library's functions would be called {}; rename one", symbol);

    for (ir::Op op : function.nested_ops()) {
      if (op.kind() == ir::OpKind::Print)
        return ir::print_is_unsupported(op.location(), "in a compiled library");
    }
    interface.functions.push_back({symbol, parameters_of("in", function.arguments()),
                                   parameters_of("out", function.results()), casadi});
    interface.functions.back().runs_collectives = runs_collectives(function);
    interface.knows_ranks |= knows_ranks(function);
  }
  return interface;
}

std::string print_header(const Interface& interface, std::string_view machine,
                         std::string_view link_flags) {
  return fmt::format(
      kHeader, fmt::arg("mark", kHeaderMark), fmt::arg("guard", AsciiStrToUpper(interface.name)),
      fmt::arg("machine", machine), fmt::arg("link_flags", link_flags),
      fmt::arg("last_error", interface.last_error()),
      fmt::arg("communicator", interface.knows_ranks
                                   ? fmt::format(kCommunicator, interface.use_communicator())
                                   : ""),
      fmt::arg("release", declare_release(interface)),
      fmt::arg("imports", declare_imports(interface.imports)),
      fmt::arg("functions",
               fmt::format("{}", fmt::join(ir::map(interface.functions, declare), ""))));
}

}  // namespace tangram::aot
