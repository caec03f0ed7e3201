#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "frontends/files/array_files.h"
#include "frontends/files/array_text.h"

namespace tangram::files {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

std::string text_of(const absl::StatusOr<Array>& array) {
  return array.ok() ? format_array(*array) : std::string(array.status().message());
}

std::string text_of(const absl::StatusOr<StoredArray>& stored, DType dtype) {
  return text_of(stored.ok() ? stored->as(dtype) : stored.status());
}

std::string npy(const std::string& type, const std::string& shape, const std::string& data,
                bool fortran = false) {
  const std::string header = "{'descr': '" + type +
                             "', 'fortran_order': " + (fortran ? "True" : "False") +
                             ", 'shape': " + shape + ", }\n";
  return "\x93NUMPY\2\0"s + static_cast<char>(header.size()) + "\0\0\0"s + header + data;
}

std::string safetensors(const std::string& header, const std::string& data) {
  return static_cast<char>(header.size()) + "\0\0\0\0\0\0\0"s + header + data;
}

TEST(Npy, ReadsAnyOrderAndByteOrder) {
  EXPECT_EQ(text_of(parse_npy(npy("|i1", "(2, 3)", "\1\2\3\4\5\xff", true)), DType::f32),
            "[[1, 3, 5], [2, 4, -1]]");
  EXPECT_EQ(text_of(parse_npy(npy(">u2", "(2,)", "\1\0\0\2"s)), DType::i32), "[256, 2]");
  EXPECT_EQ(text_of(parse_npy(npy("<f2", "()", "\0\x3e"s)), DType::f64), "1.5");
}

TEST(Npy, ReadsEachSpellingOfATypeAndLeavesWhatFollows) {
  for (const char* type : {"f4", "float32", "<f", "single", "=f4"})
    EXPECT_EQ(text_of(parse_npy(npy(type, "(1,\n)", "\0\0\xc0\x3f more"s)), DType::f32), "[1.5]");
  for (const char* type : {"|?", "?", "bool", "b1"})
    EXPECT_EQ(parse_npy(npy(type, "()", "\1"))->dtype, DType::boolean) << type;
  EXPECT_EQ(text_of(parse_npy(npy("b", "()", "\xff")), DType::i64), "-1");
  EXPECT_EQ(text_of(parse_npy(npy(">H", "()", "\1\2")), DType::i64), "258");
}

TEST(Npy, ConvertsOnlyIfNoValueChanges) {
  const std::string tenth = serialize_npy(Array::scalar(DType::f64, 0.1));
  EXPECT_EQ(
      text_of(parse_npy(tenth), DType::f32),
      "it is f64[], and its value 0.1 would change as f32; convert it first if that is meant");
  EXPECT_THAT(text_of(parse_npy(npy("<u8", "()", std::string(8, '\xff'))), DType::i64),
              HasSubstr("would change as i64"));
  EXPECT_THAT(text_of(parse_npy(npy("|u1", "()", "\2")), DType::boolean),
              HasSubstr("would change as bool"));
}

TEST(Npy, KeepsEveryElementType) {
  for (const DType dtype : all_dtypes) {
    const Array array =
        parse_literal(is_complex(dtype) ? "[1-2e-1j, 3j]" : "[0, 1]", dtype).value();
    EXPECT_EQ(text_of(parse_npy(serialize_npy(array)), dtype),
              is_complex(dtype) ? "[1-0.2j, 0+3j]" : format_array(array));
  }
}

TEST(Npy, ConvertsOnlyWhatDoesNotChangeButRoundsToBf16) {
  const auto as = [](const char* literal, DType from, DType to) {
    return text_of(parse_npy(serialize_npy(parse_literal(literal, from).value())), to);
  };
  EXPECT_EQ(as("[2]", DType::c64, DType::u8), "[2]");
  EXPECT_THAT(as("[2+1j]", DType::c64, DType::f64), HasSubstr("2+1j would change as f64"));
  EXPECT_THAT(as("[-1]", DType::i64, DType::u64), HasSubstr("-1 would change as u64"));
  EXPECT_THAT(as("[257]", DType::f32, DType::i8), HasSubstr("257 would change as i8"));
  EXPECT_EQ(as("[257, inf]", DType::f32, DType::bf16), "[256, inf]");
  EXPECT_THAT(as("[1e300]", DType::f64, DType::bf16), HasSubstr("1e+300 would change as bf16"));
  EXPECT_EQ(
      text_of(parse_npy(npy(">c8", "()", std::string("\x3f\x80\0\0\xc0\0\0\0", 8))), DType::c64),
      "1-2j");
}

TEST(Npy, RefusesWhatIsDamaged) {
  EXPECT_EQ(text_of(parse_npy("1,2,3\n4,5,6\n7,8,9"), DType::f64), "this is not a .npy file");
  EXPECT_EQ(text_of(parse_npy(npy("<f8", "(2,)", "short")), DType::f64),
            "the file is damaged or cut short: f64[2] takes 16 bytes, but there are 5");
  EXPECT_THAT(text_of(parse_npy(npy("<U3", "()", "")), DType::f64),
              HasSubstr("type <U3 is not supported"));
  EXPECT_THAT(text_of(parse_npy(npy("<c32", "()", "")), DType::f64),
              HasSubstr("type <c32 is not supported"));
  EXPECT_THAT(text_of(parse_npy(npy("<f8", "(4294967296, 4294967296)", "")), DType::f64),
              HasSubstr("more than 2^44 elements"));
}

TEST(Npz, ReadsWhatItWroteAndNoticesDamage) {
  std::string contents = serialize_npz({{"größe", parse_literal("[[1, 2]]", DType::i64).value()},
                                        {"flag", Array::scalar(DType::boolean, 1)}})
                             .value();
  EXPECT_EQ(text_of(parse_npz(contents)->at("größe"), DType::i64), "[[1, 2]]");
  EXPECT_EQ(text_of(parse_npz(contents)->at("flag"), DType::boolean), "true");
  EXPECT_TRUE(parse_npz(serialize_npz({}).value())->empty());
  EXPECT_THAT(parse_npz(contents.substr(0, 100)).status().message(),
              HasSubstr("this is not a .npz file"));
  contents[contents.find("\2\0\0\0\0\0\0\0"s, contents.find("descr"))] = 3;
  EXPECT_THAT(text_of(parse_npz(contents)->at("größe"), DType::i64), HasSubstr("CRC error"));
}

TEST(Npz, RefusesEntriesThatOverlap) {
  const Array one = Array::scalar(DType::f64, 1);
  std::string contents = serialize_npz({{"a", one}, {"b", one}}).value();
  constexpr int kCompressedSize = 20;  // Its place in an entry of the directory.
  contents[contents.find("PK\1\2") + kCompressedSize + 1] = 1;
  EXPECT_THAT(parse_npz(contents).status().message(), HasSubstr("its arrays overlap"));
}

TEST(Safetensors, ReadsEntriesInsideTheFileAlone) {
  const Archive archive =
      parse_safetensors(safetensors(R"({"a":{"dtype":"BF16","shape":[1],"data_offsets":[0,2]},)"
                                    R"("b":{"dtype":"I8","shape":[3],"data_offsets":[0,3]}})",
                                    "\xc0\x3f"))
          .value();
  EXPECT_EQ(text_of(archive.at("a"), DType::f32), "[1.5]");
  EXPECT_EQ(text_of(archive.at("b"), DType::i32), "its data lie outside the file");
  EXPECT_THAT(parse_safetensors(safetensors("{", "")).status().message(), HasSubstr("is not JSON"));
  EXPECT_THAT(parse_safetensors(safetensors(std::string(250, '['), "")).status().message(),
              HasSubstr("brackets nest more than 200 deep"));
}

TEST(Safetensors, RefusesEntriesThatOverlap) {
  const std::string entry = R"({"dtype":"I8","shape":[2],"data_offsets":[0,2]})";
  EXPECT_EQ(parse_safetensors(safetensors(R"({"a":)" + entry + R"(,"b":)" + entry + "}", "xy"))
                .status()
                .message(),
            "its arrays overlap");
}

TEST(Literal, ReadsNestedLists) {
  EXPECT_EQ(text_of(parse_literal(" [[1, -2.5e0 ], [inf,nan],] ", DType::f32)),
            "[[1, -2.5], [inf, nan]]");
  EXPECT_EQ(text_of(parse_literal("[True, 0]", DType::boolean)), "[true, false]");
  EXPECT_EQ(text_of(parse_literal("[9007199254740993, 2.0]", DType::i64)), "[9007199254740993, 2]");
}

TEST(Literal, SaysWhatIsWrong) {
  EXPECT_EQ(text_of(parse_literal("[[1], [2, 3]]", DType::f64)), "its rows differ in length");
  EXPECT_EQ(text_of(parse_literal("[1 2]", DType::f64)), "a `,` or a `]` is missing");
  EXPECT_EQ(text_of(parse_literal("1,5", DType::f64)), "`,5` follows its end");
  EXPECT_EQ(text_of(parse_literal("2.5", DType::i32)), "2.5 is not a value of i32");
  EXPECT_EQ(text_of(parse_literal("3000000000", DType::i32)), "3000000000 is not a value of i32");
  EXPECT_EQ(text_of(parse_literal("1e40", DType::f32)), "1e40 is not a value of f32");
  EXPECT_EQ(text_of(parse_literal(std::string(100'000, '['), DType::f64)),
            "it has more than 64 axes");
}

}  // namespace
}  // namespace tangram::files
