// NumPy's files. The bytes here follow the layout of numpy.lib.format.
#include "samebits/npy.hpp"

#include <fstream>
#include <locale>
#include <sstream>

#include "harness/formulas.hpp"
#include "harness/scratch_directory.hpp"

using namespace test;
using namespace std::string_literals;
namespace fs = std::filesystem;

namespace {

/// A file with this dictionary and these data, whose header is padded to `length` bytes.
std::string npy(std::string dictionary, const std::string& data, char version = 1,
                char length = 118) {
  dictionary.resize(static_cast<u8>(length) - 1, ' ');
  return "\x93NUMPY"s + version + '\0' + length + std::string(version == 1 ? 1 : 3, '\0') +
         dictionary + '\n' + data;
}

std::string dictionary(const std::string& type, bool column_major, const std::string& shape) {
  return sb::format("{'descr': '{}', 'fortran_order': {}, 'shape': {}, }", type,
                    column_major ? "True" : "False", shape);
}

struct files : scratch_directory {
  template <class T>
  sb::tensor<T> load(const std::string& bytes) const {
    std::ofstream(file, std::ios::binary) << bytes;
    return sb::load_npy<T>(file);
  }

  std::string saved(const auto& x) const {
    sb::save_npy(file, x);
    return (std::ostringstream() << std::ifstream(file, std::ios::binary).rdbuf()).str();
  }

  const fs::path file = path / "an array.npy";
};

const std::string by_rows = "\1\0\2\0\3\0\4\0\5\0\6\1"s;
const std::string by_columns = "\1\0\4\0\2\0\5\0\3\0\6\1"s;
sb::tensor<s16> matrix() { return tensor<s16>({1, 2, 3, 4, 5, 262}, {2, 3}); }

}  // namespace

TEST_CASE_METHOD(files, "a file loads in either memory order, either byte order and any version") {
  const std::string plain = dictionary("<i2", false, "(2, 3)");
  for (const std::string& bytes :
       {npy(plain, by_rows), npy(plain, by_rows, 2), npy(plain, by_rows, 3),
        npy(plain, by_rows, 1, static_cast<char>(182)),
        npy(dictionary("<i2", true, "(2, 3)"), by_columns),
        npy(R"({"shape": (2,3), "fortran_order": True, "descr": "<i2"})", by_columns),
        npy(dictionary(">i2", false, "(2L, 3L)"), "\0\1\0\2\0\3\0\4\0\5\1\6"s)}) {
    const auto x = load<s16>(bytes);
    check_same_bits("loaded", x, matrix());
    CHECK(x.strides() == sb::dims{3, 1});
  }
  CHECK(load<sb::half>(npy(dictionary("<f2", false, "()"), "\0\x3e"s))() == 1.5F);
}

TEST_CASE_METHOD(files, "a file is saved in its tensor's memory order, from the host or a device") {
  for (const sb::backend* b : backends()) {
    const auto x = b->upload(matrix());
    CHECK(saved(x) == npy(dictionary("<i2", false, "(2, 3)"), by_rows));
    CHECK(saved(sb::transpose(x)) == npy(dictionary("<i2", true, "(3, 2)"), by_rows));
    CHECK(saved(sb::flip(sb::slice(x, 1, 1, 2), 0)) ==
          npy(dictionary("<i2", false, "(2, 1)"), "\5\0\2\0"s));
  }
  CHECK(saved(xt::xarray<bool>{true}) == npy(dictionary("|b1", false, "(1,)"), "\1"));
  CHECK(saved(sb::tensor<double>()) == npy(dictionary("<f8", false, "(0,)"), ""));
}

TEMPLATE_TEST_CASE("every dtype of NumPy's comes back with all its bits", "", bool, u8, s8, u16,
                   s16, u32, s32, u64, s64, sb::half, float, double) {
  const files in;
  for (const sb::shape& shape : {sb::shape{}, {0, 3}, {7}, {2, 3, 4}}) {
    const auto x = host::noise<TestType>(shape);
    for (const auto& given : {x, sb::transpose(x)}) {
      check_same_bits("loaded", in.load<TestType>(in.saved(given)), given);
    }
  }
}

TEST_CASE_METHOD(files, "the global locale does not reach a file") {
  struct grouped : std::numpunct<char> {
    std::string do_grouping() const override { return "\3"; }
  };
  const std::locale usual = std::locale::global(std::locale(std::locale::classic(), new grouped));
  const std::string bytes = saved(std::vector<u8>(1920));
  const sb::shape shape = load<u8>(bytes).shape();
  std::locale::global(usual);
  CHECK_THAT(bytes, mentions("(1920,)"));
  CHECK(shape == sb::shape{1920});
}

TEST_CASE_METHOD(files, "a file that cannot be loaded is named, with the cause") {
  const std::string whole = npy(dictionary("<i2", false, "(2, 3)"), by_rows);
  CHECK_THROWS_WITH(load<float>(whole), mentions("an array.npy: it holds int16, not float"));
  CHECK_THROWS_WITH(load<s16>(whole.substr(0, whole.size() - 1)), mentions("11 of its 12 bytes"));
  for (std::size_t length = 0; length < whole.size(); ++length) {
    CHECK_THROWS_AS(load<s16>(whole.substr(0, length)), sb::error);
  }
  CHECK_THROWS_WITH(load<s16>("PK\3\4, as an .npz starts"), mentions("as numpy.save writes it"));
  CHECK_THROWS_WITH(load<float>(npy(dictionary("<c8", false, "(1,)"), "")), mentions("dtype c8"));
  CHECK_THROWS_WITH(load<u8>(npy(dictionary("|O", false, "(1,)"), "")),
                    mentions("array of numbers"));
  CHECK_THROWS_WITH(load<u8>(npy(dictionary("|u1", false, "(-1,)"), "")), mentions("garbled"));
  CHECK_THROWS_WITH(load<u8>(npy(dictionary("|u1", false, "(n,)"), "")), mentions("garbled"));
  CHECK_THROWS_AS(load<u8>(npy(dictionary("|u1", false, "(30000000000000000,)"), "")), sb::error);
  CHECK_THROWS_WITH(sb::load_npy<u8>(path / "absent.npy"), mentions("No such file"));
  CHECK_THROWS_WITH(sb::load_npy<u8>(path), mentions("directory"));
}

TEST_CASE_METHOD(files, "saving reports a fault, and writes through a link") {
  CHECK_THROWS_WITH(sb::save_npy(path / "absent" / "x.npy", matrix()), mentions("No such file"));
  CHECK_THROWS_WITH(sb::save_npy("/dev/full", matrix()), mentions("No space"));
  fs::create_symlink(file, path / "link.npy");
  sb::save_npy(path / "link.npy", matrix());
  check_same_bits("loaded", sb::load_npy<s16>(file), matrix());
}
