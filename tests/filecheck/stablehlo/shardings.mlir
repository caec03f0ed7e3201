// RUN: tangram run %s '[1, 2]' | FileCheck %s
// CHECK: f32[2] = [-1, -2]

// JAX declares a mesh for a callback too, and it is the callback that has to be named.
// RUN: sed 's/stablehlo.negate %x/stablehlo.custom_call @xla_ffi_python_cpu_callback(%x)/' %s | not tangram dump - 2>&1 | FileCheck %s --check-prefix=CALLBACK
// CALLBACK: error: the custom call @xla_ffi_python_cpu_callback is not supported

module {
  sdy.mesh @one = <[], device_ids=[0]> {stablehlo.mesh = {axes = []}}
  sdy.mesh @grid = <["rows"=2, "columns"=1]>
  func.func @main(%x: tensor<2xf32> {sdy.sharding = #sdy.sharding<@grid, [{"rows"}]>}) -> tensor<2xf32> {
    %0 = stablehlo.negate %x {sdy.sharding = #sdy.sharding_per_value<[<@one, []>]>} : tensor<2xf32>
    %1 = sdy.sharding_constraint %0 <@grid, [{"rows", ?}]> : tensor<2xf32>
    return %1 : tensor<2xf32>
  }
}
