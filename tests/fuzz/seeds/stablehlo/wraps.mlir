func.func @wraps() -> tensor<i8> {
  %zero = stablehlo.constant dense<0> : tensor<i8>
  %step = stablehlo.constant dense<100> : tensor<i8>
  %limit = stablehlo.constant dense<120> : tensor<i8>
  %0 = stablehlo.while(%i = %zero) : tensor<i8>
  cond {
    %1 = stablehlo.compare LT, %i, %limit : (tensor<i8>, tensor<i8>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  } do {
    %next = stablehlo.add %i, %step : tensor<i8>
    stablehlo.return %next : tensor<i8>
  }
  return %0 : tensor<i8>
}
