#ifndef COMPILER_SUPPORT_OVERLOADED_H_
#define COMPILER_SUPPORT_OVERLOADED_H_

namespace tangram {

// For std::visit: a lambda for each alternative.
template <typename... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

}  // namespace tangram

#endif  // COMPILER_SUPPORT_OVERLOADED_H_
