module {
  sdy.mesh @one = <[], device_ids=[0]> {stablehlo.mesh = {axes = []}}
  sdy.mesh @grid = <["rows"=2, "columns"=1]>
  func.func @main(%x: tensor<2xf32> {sdy.sharding = #sdy.sharding<@grid, [{"rows"}]>}) -> tensor<2xf32> {
    %0 = stablehlo.negate %x {sdy.sharding = #sdy.sharding_per_value<[<@one, []>]>} : tensor<2xf32>
    return %0 : tensor<2xf32>
  }
}
