// How a subcommand declares its arguments. CLI11 stays behind this header, as it is slow to
// compile.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <poolproof/result.hpp>

namespace poolproof::cli {

/// Exit status 0 or 1. A command that returns an error has it printed, and exits with 2.
enum class Exit : std::uint8_t { ok, findings };

/// One argument, and the variable that receives it. A name without dashes is positional.
struct Argument {
  std::string name;         ///< "LAYER", "--input" or "-o,--out".
  std::string placeholder;  ///< What the help calls its value, such as "SHAPE".
  std::string help;
  /// A `bool` makes a flag, and a vector an option that may be repeated.
  std::variant<bool*, int*, std::int64_t*, double*, std::string*, std::optional<int>*,
               std::optional<std::int64_t>*, std::optional<double>*, std::optional<std::string>*,
               std::vector<std::string>*>
      variable;
  bool required = false;
  std::vector<std::string> choices{};  ///< If not empty, the only values allowed.
};

/// A subcommand. `run` keeps the variables of `arguments` alive, and is called once they are set.
struct Command {
  std::string name;
  std::string summary;
  std::string examples;  ///< Whole command lines, one a line.
  std::vector<Argument> arguments;
  std::function<Result<Exit>()> run;
};

}  // namespace poolproof::cli
