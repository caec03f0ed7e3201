#ifndef TANGRAM_TANGRAM_H_
#define TANGRAM_TANGRAM_H_

#if __cplusplus < 202002L
#error "Tangram needs C++20: pass -std=c++20"
#endif

// IWYU pragma: begin_exports
#include "tangram/arrays.h"
#include "tangram/control.h"
#include "tangram/custom.h"
#include "tangram/custom_call.h"
#include "tangram/debug.h"
#include "tangram/fft.h"
#include "tangram/fields.h"
#include "tangram/indexing.h"
#include "tangram/jit.h"
#include "tangram/library.h"
#include "tangram/linalg.h"
#include "tangram/nn.h"
#include "tangram/ops.h"
#include "tangram/quantize.h"
#include "tangram/random.h"
#include "tangram/save.h"
#include "tangram/shapes.h"
#include "tangram/tensor.h"
#include "tangram/transforms.h"
#include "tangram/version.h"
#include "tangram/vmap.h"
// IWYU pragma: end_exports

#endif  // TANGRAM_TANGRAM_H_
