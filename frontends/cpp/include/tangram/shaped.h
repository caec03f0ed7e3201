// Tensors whose element type and extents the C++ compiler checks. See docs/shaped.md.

#ifndef TANGRAM_SHAPED_H_
#define TANGRAM_SHAPED_H_

// This comes first, so that few lines of "included from" stand before a message.
#include "tangram/shaped_misfit.h"

// IWYU pragma: begin_exports
#include "tangram/shaped_creation.h"
#include "tangram/shaped_einsum.h"
#include "tangram/shaped_elementwise.h"
#include "tangram/shaped_fields.h"
#include "tangram/shaped_indexing.h"
#include "tangram/shaped_linalg.h"
#include "tangram/shaped_products.h"
#include "tangram/shaped_reductions.h"
#include "tangram/shaped_structure.h"
#include "tangram/shaped_tensor.h"
#include "tangram/shaped_transforms.h"
#include "tangram/shaped_windows.h"
#include "tangram/tangram.h"
// IWYU pragma: end_exports

#endif  // TANGRAM_SHAPED_H_
