#include <filesystem>

#include "tests/support/support.h"

namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using tg::DType;
using tg::Tensor;
using tg::tensor;

struct Layer {
  Tensor w, b;
};
TANGRAM_FIELDS(Layer, w, b);

struct Net {
  std::vector<Layer> layers;
};
TANGRAM_FIELDS(Net, layers);

TEST(Arrays, KeepEveryElementTypeInEveryFormat) {
  for (const DType dtype : tg::all_dtypes) {
    const Tensor x = tg::convert(tensor({{0, 1, 1}, {1, 0, 7}}), dtype);
    const tg::NamedArrays arrays = {
        {"größe x", x}, {"a/b\"", tg::zeros({0, 3}, dtype)}, {"one", tensor(true)}};
    tg::save_array(scratch_file("données 100%.npy"), x);
    EXPECT_TRUE(close(tg::load_array(scratch_file("données 100%.npy"), {dtype}), x, 0));
    for (const char* name : {"all.npz", "all.safetensors"}) {
      if (dtype == DType::c128 && name != std::string("all.npz")) continue;
      tg::save_arrays(scratch_file(name), arrays);
      const tg::NamedArrays loaded = tg::load_arrays(scratch_file(name));
      ASSERT_EQ(loaded.size(), 3);
      EXPECT_THAT(loaded.at("a/b\"").shape(), ElementsAre(0, 3));
      const bool is_widened = dtype == DType::bf16 && name == std::string("all.npz");
      EXPECT_TRUE(close(loaded.at("größe x"), is_widened ? tg::convert(x, DType::f32) : x, 0));
    }
  }
}

TEST(Arrays, SaveAViewAsItReads) {
  const std::array<int, 4> memory = {1, 2, 3, 4};
  tg::save_array(scratch_file("view.npy"), tg::view(memory, {2, 2}, tg::Layout::column_major));
  EXPECT_THAT(tg::load_array(scratch_file("view.npy")).to_vector(), ElementsAre(1, 3, 2, 4));
}

TEST(Arrays, SayWhatIsWrong) {
  const std::string path = scratch_file("tenth.npz");
  tg::save_arrays(path, {{"rate", tensor(0.1)}});
  EXPECT_REFUSED(tg::load_arrays(path, {DType::f32}), "cannot load `rate` from");
  EXPECT_REFUSED(tg::load_arrays(path, {DType::f32}), "0.1 would change as f32");
  EXPECT_REFUSED(tg::load_array(path), "has to end in .npy");
  EXPECT_REFUSED(tg::load_arrays(scratch_file("absent.npz")), "No such file");
  EXPECT_REFUSED(tg::save_arrays(scratch_file("x.pt"), {}), "has to end in .npz or .safetensors");
  EXPECT_REFUSED(tg::save_arrays(path, {{"\xff", tensor(1)}}), "is not UTF-8");
  EXPECT_REFUSED(
      tg::save_arrays(scratch_file("x.safetensors"), {{"z", tg::zeros({}, DType::c128)}}),
      "`z` is c128");
  EXPECT_REFUSED(tg::save(path, tg::sin, tensor(1.)), "a file of arrays");
  EXPECT_EQ(tg::load_arrays(path).at("rate").item(), 0.1);
}

TEST(Fields, ComeBackByName) {
  const Net net{{{tensor({1.f, 2.f}), tensor(3.f)}, {tensor({4.f}), tensor(5.f)}}};
  const std::string path = scratch_file("net.safetensors");
  tg::save_fields(path, net);
  EXPECT_EQ(tg::load_arrays(path).at("layers[1].b").item(), 5);
  EXPECT_THAT(tg::load_fields(path, Net{{2, Layer()}}).layers[0].w.to_vector(), ElementsAre(1, 2));

  EXPECT_REFUSED(tg::load_fields<Net>(path), "no place for `layers[0].b`");
  EXPECT_REFUSED(tg::load_fields(path, Net{{1, Layer()}}), "no place for `layers[1].b`");
  EXPECT_EQ(tg::load_fields(path, Net{{1, Layer()}}, {.allow_extra = true}).layers[0].b.item(), 3);

  tg::save_fields(path, net, {.name = "net"});
  EXPECT_EQ(tg::load_arrays(path).at("net.layers[0].b").item(), 3);
  EXPECT_EQ(tg::load_fields(path, net, {.name = "net"}).layers[1].w.item(), 4);
  EXPECT_REFUSED(tg::load_fields(path, net), "has no `layers[0].w`, only");

  tg::save_fields(path, std::pair(tensor(1), tensor(2)));
  EXPECT_EQ(tg::load_arrays(path).at("arr_1").item(), 2);
}

TEST(Fields, TakePyTorchsNamesAndTheModelsTypes) {
  const std::string path = scratch_file("torch.safetensors");
  tg::save_arrays(path, {{"layers.0.w", tensor({1.f, 2.f})}, {"layers.0.b", tensor(3.f)}});
  const Net loaded = tg::load_fields(path, Net{{{tg::zeros({2}), tg::zeros({})}}});
  EXPECT_TRUE(close(loaded.layers[0].w, tensor({1., 2.})));
  EXPECT_THAT(error_of([&] { tg::load_fields(path, Net{{{tg::zeros({3}), Tensor()}}}); }),
              HasSubstr("but f64[3] in the model"));

  tg::save_arrays(path, {{"net.0", tensor(1.)}, {"network", tensor(2.)}});
  EXPECT_EQ(tg::load_fields(path, std::vector<Tensor>(1), {.name = "net"})[0].item(), 1);
}

TEST(Saving, KeepsLinksAndPermissionsAndLeavesNothingElse) {
  namespace fs = std::filesystem;
  const fs::path folder = scratch_file("50% done");
  fs::create_directory(folder);
  const fs::path file = folder / (std::string(251, 'x') + ".npy");
  fs::create_symlink(file.filename(), folder / "latest.npy");
  tg::save_array(folder / "latest.npy", tensor(1));
  fs::permissions(file, fs::perms::owner_read | fs::perms::owner_write);
  tg::save_array(folder / "latest.npy", tensor(2));
  EXPECT_EQ(tg::load_array(file).item(), 2);
  EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 2);
}

}  // namespace
