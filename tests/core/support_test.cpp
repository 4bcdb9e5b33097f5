// The tools' handling of files and foreign text. tests/python reads what NumPy itself writes.
#include <cmath>
#include <filesystem>
#include <random>
#include <sstream>
#include <string>

#include "support/catch.hpp"
#include "support/escape.hpp"
#include "support/npy.hpp"
#include "support/values.hpp"

using namespace poolproof;
using namespace poolproof::support;
namespace fs = std::filesystem;

namespace {

struct Folder {
  fs::path path =
      fs::temp_directory_path() / ("poolproof \xC3\xA9" + std::to_string(std::random_device{}()));

  Folder() { fs::create_directory(path); }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() { fs::remove_all(path); }

  [[nodiscard]] auto files() const { return std::distance(fs::directory_iterator(path), {}); }
};

std::string npy(const std::string& header, std::size_t data) {
  return std::string("\x93NUMPY\x01\0", 8) + static_cast<char>(header.size()) + '\0' + header +
         std::string(data, '\0');
}

std::string complaint_about(const std::string& bytes) {
  std::istringstream stream(bytes);
  const Result<Tensor> tensor = read_npy(stream, "x.npy");
  return tensor ? "no error" : std::string(tensor.error().message());
}

}  // namespace

TEST_CASE("a .npy file is refused wherever it is cut") {
  const Folder folder;
  REQUIRE(write_npy(folder.path / "x.npy", *counting_tensor({2, 3})).ok());
  const std::string bytes = *read_file(folder.path / "x.npy", 1000);
  CHECK(complaint_about(bytes) == "no error");
  for (std::size_t length = 1; length < bytes.size(); ++length) {
    REQUIRE_THAT(complaint_about(bytes.substr(0, length)), contains("'x.npy' is truncated"));
  }
  CHECK_THAT(complaint_about(bytes + "x"), contains("longer than its header says"));
  CHECK_THAT(std::string(read_file(folder.path / "x.npy", 10).error().message()),
             contains("the limit is 10"));
}

TEST_CASE("a .npy header that lies is refused before memory is taken") {
  const auto with = [](const std::string& descr, const std::string& shape) {
    return complaint_about(
        npy("{'descr': " + descr + ", 'fortran_order': False, 'shape': " + shape + "}", 8));
  };
  CHECK(with("'<f4'", "(2,)") == "no error");
  CHECK_THAT(with("'<f4'", "(1000000, 1000000)"), contains("truncated"));
  CHECK_THAT(with("'<f4'", "(4294967296, 4294967296, 2)"), contains("truncated"));
  CHECK_THAT(with("'<f4'", "(-2,)"), contains("'-2'"));
  CHECK_THAT(with("'|O'", "(1,)"), contains("type '|O'"));
  CHECK_THAT(with("[('a', '<f4')]", "(2,)"), contains("type"));
  CHECK_THAT(complaint_about(npy("{}", 0)), contains("damaged header"));
  CHECK_THAT(complaint_about(std::string("\x93NUMPY\x02\0\xFF\xFF\xFF\xFF", 12)),
             contains("the limit is 65536"));
  CHECK_THAT(complaint_about("PK\x03\x04.."), contains(".npz"));
  CHECK_THAT(complaint_about("1, 2, 3\n"), contains("not a .npy file"));
}

TEST_CASE("a file appears whole or not at all") {
  const Folder folder;
  const fs::path path = folder.path / "out";
  REQUIRE(write_file(path, "old").ok());
  REQUIRE(StagedFile::write(path, {"abandoned"}).ok());
  CHECK(*read_file(path, 100) == "old");
  CHECK(folder.files() == 1);

  fs::create_symlink("out", folder.path / "link");
  REQUIRE(write_file(folder.path / "link", "new").ok());
  CHECK(*read_file(path, 100) == "new");
  CHECK_FALSE(write_file(folder.path / "missing" / "out", "x").ok());
  CHECK_FALSE(write_file(folder.path, "x").ok());
  CHECK(folder.files() == 2);
}

TEST_CASE("foreign text cannot steer a terminal or a page") {
  CHECK(printable("p\xC3\xA9 \xE6\xB1\xA0") == "p\xC3\xA9 \xE6\xB1\xA0");
  CHECK(printable("a\x1B[2J\n\xC2\x9B") == "a\\x1b[2J\\x0a\\x9b");
  CHECK(printable(std::string{'\xE2', '\x80', '\xAE'}) == "\\u202e");
  CHECK(printable("\xFF\xC0\x80\xE6\xB1") == "\\xff\\xc0\\x80\\xe6\\xb1");
  CHECK(markup_escaped("<b a='\"'>&\n\x01") == "&lt;b a=&#39;&quot;&#39;&gt;&amp;\n\\x01");
}

TEST_CASE("a conversion rounds once, and loses no integer silently") {
  Tensor tensor = *Tensor::zeros({1}, {DType::float64});
  // Just above a tie between two float16 values; by way of float32 it would become the tie.
  *tensor.view().as<double>() = 1 + std::ldexp(1, -11) + std::ldexp(1, -40);
  CHECK(element_at(*convert(tensor, DType::float16), 0) == 1 + std::ldexp(1, -10));
  CHECK_FALSE(convert(tensor, DType::int64).ok());
  *tensor.view().as<double>() = 128;
  CHECK_FALSE(convert(tensor, DType::int8).ok());
  CHECK(element_text(*convert(tensor, DType::uint8), 0) == "128");
}
