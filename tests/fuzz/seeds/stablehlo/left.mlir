func.func @left(%a: tensor<1x1xcomplex<f32>>) -> tensor<1xcomplex<f32>> {
  %0:4 = stablehlo.custom_call @lapack_cgeev_ffi(%a) {mhlo.backend_config = {compute_left = 86 : ui8, compute_right = 86 : ui8}} : (tensor<1x1xcomplex<f32>>) -> (tensor<1xcomplex<f32>>, tensor<1x1xcomplex<f32>>, tensor<1x1xcomplex<f32>>, tensor<i32>)
  return %0#0 : tensor<1xcomplex<f32>>
}
