// All that can be wrong with an operation on shaped tensors, and the words for it.

#ifndef TANGRAM_SHAPED_MISFIT_H_
#define TANGRAM_SHAPED_MISFIT_H_

#include "tangram/shaped_dim.h"

namespace tangram::detail {

enum class Misfit {
  none,
  earlier,  // It has been reported.
  // Types
  extent,
  too_many_axes,
  other_element,
  other_rank,
  other_extent,
  unchecked_extent,
  not_numbers,
  no_shaped_form,
  not_one_element,
  // Elements
  bools,
  complex,
  not_integers,
  not_floats,
  halves,
  condition,
  // Axes
  broadcast,
  no_axis,
  axis_twice,
  empty_axis,
  // Products
  too_few_axes,
  contraction,
  cross,
  equation_text,
  equation_terms,
  equation_rank,
  equation_extent,
  equation_result,
  // Structure
  reshape,
  reshape_target,
  permutation,
  squeeze,
  join_rank,
  join_extent,
  stack,
  step,
  index,
  split,
  // Windows
  conv_rank,
  channels,
  bias,
  window_options,
  window,
  // Linear algebra
  not_square,
  right_side,
  // Transforms
  mapped_extents,
  mapped_struct,
  mapped_rows,
  mapped_count,
  vmap_options,
  carry,
  blocks,
  // Layers
  layer_inputs,
  targets,
};

// `kMisfit`, but only once a template is instantiated with the types.
template <Misfit kMisfit, typename...>
inline constexpr Misfit misfit_for = kMisfit;

// The compiler prints the two extents, or counts, that are at odds. To deduce `auto` it comes here
// at once, while it still knows the line that led here.
template <Misfit kMisfit, Dim kOne = dynamic, Dim kOther = dynamic>
auto report() {
  using enum Misfit;

  static_assert(kMisfit != extent, "an extent is a number from 0 up, a name, or tangram::dynamic");
  static_assert(kMisfit != too_many_axes, "a shaped tensor has at most 12 axes");
  static_assert(kMisfit != other_element,
                "this tensor has another element type than the one that is wanted; "
                "tangram::convert<T>(x) changes it");
  static_assert(kMisfit != other_rank,
                "this tensor has another number of axes than the one that is wanted");
  static_assert(kMisfit != other_extent,
                "this tensor has another extent than the one that is wanted");
  static_assert(kMisfit != unchecked_extent,
                "this tensor is not known to have the extent that is wanted; if it does, write "
                "Shaped<...>(x), which checks");
  static_assert(kMisfit != not_numbers,
                "to make a tensor of this shape, its extents have to be numbers");
  static_assert(
      kMisfit != no_shaped_form,
      "this call would not check the shape: give axes and sizes as template arguments, as "
      "in sum<1>(x) or concatenate<0>(a, b), and mix no Tensor with a shaped tensor; or "
      "pass x.tensor() to go without the check. Losses need shaped_layers.h, and special "
      "functions shaped_special.h");
  static_assert(kMisfit != not_one_element, "this needs a tensor of one element");

  static_assert(kMisfit != bools,
                "this operation needs numbers, not bools; tangram::convert<T>(x) gives them");
  static_assert(kMisfit != complex, "this operation needs real elements, not complex ones");
  static_assert(kMisfit != not_integers, "this operation needs integers here");
  static_assert(
      kMisfit != not_floats,
      "this operation needs floating-point elements; tangram::convert<float>(x) gives them");
  static_assert(kMisfit != halves, "linear algebra needs elements of float or double precision");
  static_assert(kMisfit != condition, "the condition of a select has to have bool elements");

  static_assert(kMisfit != broadcast,
                "the shapes do not broadcast: counting from the last axis, two extents have to be "
                "the same, or one of them 1");
  static_assert(kMisfit != no_axis, "the tensor has no such axis");
  static_assert(kMisfit != axis_twice, "an axis is given twice");
  static_assert(kMisfit != empty_axis, "argmax and argmin find no element along an empty axis");

  static_assert(kMisfit != too_few_axes,
                "an operand has too few axes: a vector needs one, and a matrix two");
  static_assert(kMisfit != contraction,
                "the product cannot contract two axes of different extents: in matmul, the left "
                "operand needs as many columns as the right one has rows");
  static_assert(kMisfit != cross, "a cross product needs last axes of extent 3");
  static_assert(kMisfit != equation_text,
                "einsum cannot read its equation: a term has letters, and at most one `...`");
  static_assert(kMisfit != equation_terms,
                "einsum needs one operand for each term of its equation");
  static_assert(kMisfit != equation_rank,
                "a term of einsum needs one letter for each axis of its operand");
  static_assert(kMisfit != equation_extent, "a letter of einsum stands for two different extents");
  static_assert(kMisfit != equation_result,
                "the result of einsum takes each of its letters once, from an operand, and has "
                "`...` if that stands for any axis");

  static_assert(kMisfit != reshape, "the new shape does not have as many elements as the old one");
  static_assert(kMisfit != reshape_target,
                "a new shape takes numbers, names that the tensor has, and at most one -1");
  static_assert(kMisfit != permutation, "transpose needs each axis of the tensor once");
  static_assert(kMisfit != squeeze, "squeeze can drop only an axis of extent 1");
  static_assert(kMisfit != join_rank, "tensors that are joined need the same number of axes");
  static_assert(kMisfit != join_extent,
                "concatenate needs the same extents on all axes but the one that it joins");
  static_assert(kMisfit != stack, "stack needs tensors of one shape");
  static_assert(kMisfit != step, "a slice needs a positive step");
  static_assert(kMisfit != index, "the index is outside the axis");
  static_assert(kMisfit != split, "the axis cannot be cut into that many equal parts");

  static_assert(kMisfit != conv_rank,
                "conv needs an input of [batch, channel, space...] and a kernel of [output, "
                "channel, space...], with as many axes of space");
  static_assert(kMisfit != channels,
                "conv needs an input with the kernel's channels times the groups, and groups that "
                "divide the kernel's outputs");
  static_assert(kMisfit != bias, "conv needs a bias with one element for each output channel");
  static_assert(
      kMisfit != window_options,
      "a window takes one positive size, stride and dilation, or one for each axis; "
      "`same` goes with no padding or input dilation; a pool's padding is less than its window");
  static_assert(kMisfit != window, "the window is longer than the axis, padding included");

  static_assert(kMisfit != not_square, "this operation needs a square matrix");
  static_assert(kMisfit != right_side,
                "the right side of a solve needs as many rows as the matrix has");

  static_assert(
      kMisfit != mapped_extents,
      "the axes that vmap or scan goes along have different extents; an argument that all "
      "share is tangram::unmapped, or captured");
  static_assert(kMisfit != mapped_struct,
                "vmap and scan cannot take an axis from the shaped members of a struct: pass a "
                "std::tuple, or a tangram::Stacked by its first axis");
  static_assert(kMisfit != mapped_rows,
                "the function of a vmap or a scan does not take its arguments without the axis "
                "that is gone along");
  static_assert(kMisfit != mapped_count,
                "vmap needs one axis, or one for each argument, and maps at least one");
  static_assert(kMisfit != vmap_options,
                "with shaped tensors, vmap takes its axes as template arguments: "
                "vmap<tangram::unmapped, 0>(f)");
  static_assert(kMisfit != carry, "a scan's body has to return a carry of the shape that it takes");
  static_assert(kMisfit != blocks,
                "these blocks have no shaped type: a Jacobian needs one shaped tensor as the "
                "argument or as the result, and a Hessian as the argument");

  static_assert(kMisfit != layer_inputs,
                "the last axis needs one element for each input of the layer");
  static_assert(kMisfit != targets,
                "a loss needs targets of the predictions' shape; integer labels leave out the axis "
                "of the classes");
}

}  // namespace tangram::detail

#endif  // TANGRAM_SHAPED_MISFIT_H_
