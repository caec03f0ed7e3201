#include "tests/gpu/mock_driver/arithmetic.h"

#include <bit>
#include <cfenv>
#include <cmath>
#include <map>
#include <ranges>
#include <stdexcept>
#include <utility>

#pragma STDC FENV_ACCESS ON

namespace mock_driver {
namespace {

using Sources = const std::array<uint64_t, 4>&;
using Wide = __int128;

Wide integer_of(Type type, uint64_t bits) {
  return type.kind == 's' ? Wide{static_cast<int64_t>(type.fit(bits))} : Wide{type.fit(bits)};
}

double real_of(Type type, uint64_t bits) {
  if (type.bits == 16) return std::bit_cast<_Float16>(static_cast<uint16_t>(bits));
  return type.bits == 32 ? std::bit_cast<float>(static_cast<uint32_t>(bits))
                         : std::bit_cast<double>(bits);
}

uint64_t bits_of(Type type, auto value) {
  if (type.bits == 16) return std::bit_cast<uint16_t>(static_cast<_Float16>(value));
  return type.bits == 32 ? std::bit_cast<uint32_t>(static_cast<float>(value))
                         : std::bit_cast<uint64_t>(static_cast<double>(value));
}

[[noreturn]] void refuse(const Form& form) {
  std::string name;
  for (const std::string& word : form.words) name += word + " ";
  throw std::runtime_error("unknown instruction " + name);
}

template <typename Value>
Value find(const std::map<std::string, Value>& table, const std::string& key, const Form& form) {
  if (!table.contains(key)) refuse(form);
  return table.at(key);
}

Operation rounded(const Form& form, Operation operation) {
  const auto has = [&](const std::string& mode) { return form.has(mode) || form.has(mode + "i"); };
  int mode = has("rz") ? FE_TOWARDZERO : FE_TONEAREST;
  if (has("rm")) mode = FE_DOWNWARD;
  if (has("rp")) mode = FE_UPWARD;
  if (mode == FE_TONEAREST) return operation;
  return [mode, operation = std::move(operation)](Sources x, bool& carry) {
    std::fesetround(mode);
    const uint64_t result = operation(x, carry);
    std::fesetround(FE_TONEAREST);
    return result;
  };
}

Operation conversion(const Form& form) {
  const Type to = form.type;
  const Type from = form.from;
  const bool to_whole = form.has("rni") || form.has("rzi") || form.has("rmi") || form.has("rpi");
  if (form.has("sat") || form.has("relu")) refuse(form);
  return rounded(form, [=](Sources x, bool&) -> uint64_t {
    if (from.kind != 'f') {
      const Wide value = integer_of(from, x[0]);
      return to.kind == 'f' ? bits_of(to, static_cast<long double>(value)) : to.fit(value);
    }
    const double value = to_whole ? std::nearbyint(real_of(from, x[0])) : real_of(from, x[0]);
    if (to.kind == 'f') return bits_of(to, value);
    // A GPU gives this for NaN in most of the conversions; code may count on nothing.
    if (std::isnan(value)) return to.fit(uint64_t{1} << (to.bits - 1));
    const Wide limit = Wide{1} << (to.bits - (to.kind == 's' ? 1 : 0));
    return std::clamp(static_cast<Wide>(std::clamp(value, -1e30, 1e30)),
                      to.kind == 's' ? -limit : 0, limit - 1);
  });
}

Operation comparison(const Form& form) {
  // Bits for less, equal, greater and unordered.
  static const std::map<std::string, int> outcomes = {
      {"lt", 1},  {"eq", 2},  {"le", 3},   {"gt", 4},   {"ne", 5},   {"ge", 6},   {"num", 7},
      {"nan", 8}, {"ltu", 9}, {"equ", 10}, {"leu", 11}, {"gtu", 12}, {"neu", 13}, {"geu", 14}};
  if (form.words.size() > (form.has("ftz") ? 4 : 3)) refuse(form);
  return [type = form.type, wanted = find(outcomes, form.words[1], form)](Sources x,
                                                                          bool&) -> uint64_t {
    const std::partial_ordering order = type.kind == 'f'
                                            ? real_of(type, x[0]) <=> real_of(type, x[1])
                                            : integer_of(type, x[0]) <=> integer_of(type, x[1]);
    const int outcome = (order < 0 ? 1 : 0) | (order == 0 ? 2 : 0) | (order > 0 ? 4 : 0);
    return (wanted & (outcome == 0 ? 8 : outcome)) != 0;
  };
}

template <typename T>
T extreme(T a, T b, bool wants_max) {
  if (std::isnan(a) || std::isnan(b)) return std::isnan(a) ? b : a;
  return (a == b ? std::signbit(a) : a < b) == wants_max ? b : a;
}

template <typename T>
Operation on_floats(const Form& form, const std::string& name) {
  static const std::map<std::string, T (*)(T, T, T)> table = {
      {"add", [](T a, T b, T) { return a + b; }},
      {"sub", [](T a, T b, T) { return a - b; }},
      {"mul", [](T a, T b, T) { return a * b; }},
      {"div", [](T a, T b, T) { return a / b; }},
      {"fma", [](T a, T b, T c) { return std::fma(a, b, c); }},
      {"rcp", [](T a, T, T) { return 1 / a; }},
      {"sqrt", [](T a, T, T) { return std::sqrt(a); }},
      {"neg", [](T a, T, T) { return -a; }},
      {"abs", [](T a, T, T) { return std::abs(a); }},
      {"copysign", [](T a, T b, T) { return std::copysign(b, a); }},
      {"min", [](T a, T b, T) { return extreme(a, b, false); }},
      {"max", [](T a, T b, T) { return extreme(a, b, true); }},
  };
  if (form.has("sat")) refuse(form);
  return rounded(
      form, [type = form.type, keeps_nan = form.has("NaN"), only_signs = name == "copysign",
             flushes = form.has("ftz") || (form.has("atom") && sizeof(T) == 4),
             function = find(table, name, form)](Sources x, bool&) {
        const auto flushed = [&](T value) {
          return flushes && std::fpclassify(value) == FP_SUBNORMAL ? value * 0 : value;
        };
        const auto source = [&](int i) { return flushed(static_cast<T>(real_of(type, x[i]))); };
        const T a = source(0);
        const T b = source(1);
        const T result =
            flushed(keeps_nan && std::isunordered(a, b) ? a + b : function(a, b, source(2)));
        // A device has one NaN of 32 bits.
        return std::isnan(result) && type.bits == 32 && !only_signs ? uint64_t{0x7fffffff}
                                                                    : bits_of(type, result);
      });
}

// add, sub, mul and mad, with their carries.
Operation sum_or_product(const Form& form, const std::string& name) {
  const Type type = form.type;
  const Type result{type.kind, form.has("wide") ? 2 * type.bits : type.bits};
  return [=, multiplies = name.starts_with('m'),
          sign = name.starts_with("sub") ? -1 : static_cast<int>(name != "mul"),
          shift = form.has("hi") ? type.bits : 0, takes_carry = name.ends_with('c'),
          sets_carry = form.has("cc")](Sources x, bool& carry) {
    const Type natural{'u', result.bits};
    const uint64_t first = multiplies ? static_cast<unsigned __int128>(integer_of(type, x[0])) *
                                                integer_of(type, x[1]) >>
                                            shift
                                      : x[0];
    const Wide sum = natural.fit(first) +
                     sign * (Wide{natural.fit(x[multiplies ? 2 : 1])} + (takes_carry && carry));
    if (sets_carry) carry = sum >> result.bits != 0;
    return result.fit(sum);
  };
}

uint64_t permute_bytes(Type, Sources x) {
  const uint64_t bytes = static_cast<uint32_t>(x[0]) | x[1] << 32;
  uint64_t result = 0;
  for (int i = 0; i < 4; ++i) {
    const uint64_t choice = x[2] >> 4 * i;
    const uint64_t byte = bytes >> 8 * (choice & 7) & 0xff;
    result |= ((choice & 8) != 0 ? (byte >> 7) * 0xff : byte) << 8 * i;
  }
  return result;
}

Operation on_integers(const Form& form, const std::string& name) {
  static const std::map<std::string, uint64_t (*)(Type, Sources)> table = {
      {"div",
       [](Type t, Sources x) -> uint64_t {
         return t.fit(x[1]) == 0 ? -1 : integer_of(t, x[0]) / integer_of(t, x[1]);
       }},
      {"rem",
       [](Type t, Sources x) -> uint64_t {
         return t.fit(x[1]) == 0 ? -1 : integer_of(t, x[0]) % integer_of(t, x[1]);
       }},
      {"neg", [](Type, Sources x) { return -x[0]; }},
      {"abs", [](Type t, Sources x) { return integer_of(t, x[0]) < 0 ? -x[0] : x[0]; }},
      {"min",
       [](Type t, Sources x) { return integer_of(t, x[0]) < integer_of(t, x[1]) ? x[0] : x[1]; }},
      {"max",
       [](Type t, Sources x) { return integer_of(t, x[0]) > integer_of(t, x[1]) ? x[0] : x[1]; }},
      {"and", [](Type, Sources x) { return x[0] & x[1]; }},
      {"or", [](Type, Sources x) { return x[0] | x[1]; }},
      {"xor", [](Type, Sources x) { return x[0] ^ x[1]; }},
      {"not", [](Type, Sources x) { return ~x[0]; }},
      {"shl",
       [](Type, Sources x) { return static_cast<uint32_t>(x[1]) > 63 ? 0 : x[0] << (x[1] & 63); }},
      {"shr",
       [](Type t, Sources x) -> uint64_t {
         return integer_of(t, x[0]) >> std::min<uint32_t>(x[1], 64);
       }},
      {"popc", [](Type t, Sources x) -> uint64_t { return std::popcount(t.fit(x[0])); }},
      {"clz", [](Type t, Sources x) -> uint64_t { return t.bits - std::bit_width(t.fit(x[0])); }},
      {"bfe",
       [](Type t, Sources x) {
         return Type{t.kind, static_cast<int>(x[2])}.fit(integer_of(t, x[0]) >> x[1]);
       }},
      {"bfi",
       [](Type, Sources x) {
         const uint64_t field = ((Wide{1} << x[3]) - 1) << x[2];
         return (x[1] & ~field) | (x[0] << x[2] & field);
       }},
      {"prmt", permute_bytes},
      {"selp", [](Type, Sources x) { return (x[2] & 1) != 0 ? x[0] : x[1]; }},
      {"cas", [](Type t, Sources x) { return t.fit(x[0]) == t.fit(x[1]) ? x[2] : x[0]; }},
  };
  if (name == "prmt" && form.words.size() > 2) refuse(form);
  return [type = form.type, function = find(table, name, form)](Sources x, bool&) {
    return type.fit(function(type, x));
  };
}

// Of two f16 in one register.
Operation on_pairs(const Form& form) {
  Form single = form;
  std::ranges::replace(single.words, std::string("f16x2"), std::string("f16"));
  single.type = {'f', 16};
  const bool packs = form.words[0] == "cvt";
  return [packs, operation = operation_for(single)](Sources x, bool& carry) {
    if (packs) return operation({x[1]}, carry) | operation({x[0]}, carry) << 16;
    return operation(x, carry) | operation({x[0] >> 16, x[1] >> 16, x[2] >> 16}, carry) << 16;
  };
}

Operation funnel_shift(const Form& form) {
  return [is_left = form.has("l"), wraps = form.has("wrap")](Sources x, bool&) -> uint64_t {
    const uint64_t both = static_cast<uint32_t>(x[0]) | x[1] << 32;
    const uint32_t count = wraps ? x[2] & 31 : std::min<uint32_t>(x[2], 32);
    return is_left ? both << count >> 32 : both >> count;
  };
}

}  // namespace

std::optional<Type> type_named(const std::string& word) {
  if (word == "pred") return Type{'b', 1};
  const std::string bits = word.empty() ? "" : word.substr(1);
  if ((bits != "8" && bits != "16" && bits != "32" && bits != "64") ||
      std::string_view("busf").find(word[0]) == std::string::npos)
    return std::nullopt;
  return Type{word[0], std::stoi(bits)};
}

Form::Form(const std::string& name) {
  bool has_type = false;
  for (const auto part : std::views::split(name, '.')) {
    const std::string& word = words.emplace_back(part.begin(), part.end());
    if (word.starts_with("bf16")) refuse(*this);
    if (const std::optional<Type> named = type_named(word)) {
      from = *named;
      if (!std::exchange(has_type, true)) type = from;
    }
  }
}

Operation operation_for(const Form& form) {
  const std::string& name = form.words[0] == "atom" ? form.words.end()[-2] : form.words[0];
  if (form.has("f16x2")) return on_pairs(form);
  if (name == "cvt") return conversion(form);
  if (name == "setp") return comparison(form);
  if (name == "shf") return funnel_shift(form);
  if (form.type.kind == 'f' && name != "selp")
    return form.type.bits == 32 ? on_floats<float>(form, name) : on_floats<double>(form, name);
  for (const char* stem : {"add", "sub", "mul", "mad"}) {
    if (name == stem || name == std::string(stem) + "c") return sum_or_product(form, name);
  }
  return on_integers(form, name);
}

}  // namespace mock_driver
