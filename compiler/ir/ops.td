include "compiler/ir/elementwise.td"
include "compiler/ir/indexing.td"
include "compiler/ir/reduction.td"
include "compiler/ir/structure.td"
