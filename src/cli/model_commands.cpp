#include "cli/model_commands.hpp"

#include <filesystem>
#include <string>
#include <vector>

#include <unistd.h>

namespace poolproof::cli {

bool is_model_command(std::string_view word) {
  return word == "check" || word == "fix" || word == "verify";
}

Error hand_over(int argc, char** argv) {
  std::string name = "poolproof-onnx";
  std::vector<char*> words(argv, argv + argc + 1);
  words[0] = name.data();
  // A virtual environment has the two side by side, and need not be on the path.
  const std::filesystem::path own = argv[0];
  if (own.has_parent_path()) execv((own.parent_path() / name).c_str(), words.data());
  execvp(name.c_str(), words.data());
  return Error::unsupported({argv[1]}, " needs poolproof-onnx, which is not on the path. In a ",
                            "checkout of poolproof, install it with: pip install .");
}

}  // namespace poolproof::cli
