// The `poolproof` command: reads the arguments, runs a subcommand, and maps its result to a status.
#include <csignal>
#include <exception>
#include <iostream>
#include <new>
#include <string>
#include <type_traits>
#include <vector>

#include <CLI/CLI.hpp>

#include <poolproof/text/scan.hpp>
#include <poolproof/version.hpp>

#include "cli/commands.hpp"
#include "cli/model_commands.hpp"
#include "support/escape.hpp"
#include "support/interruption.hpp"

namespace poolproof::cli {
namespace {

constexpr int bad_input = 2;

int fail(std::string_view message) {
  std::cout.flush();
  std::cerr << "poolproof: error: " << support::printable(message) << '\n';
  return bad_input;
}

template <class T>
struct ValueIn : std::type_identity<T> {};
template <class T>
struct ValueIn<std::optional<T>> : std::type_identity<T> {};

template <class Variable>
CLI::Option* bind(CLI::App& app, const Argument& argument, Variable& variable) {
  using T = typename ValueIn<Variable>::type;
  const auto& [name, placeholder, help, unused, required, choices] = argument;
  if constexpr (std::is_same_v<T, bool>) {
    return app.add_flag(name, variable, help);
  } else if constexpr (std::is_integral_v<T>) {
    // CLI11 would read 010 as octal, and clamp what overflows.
    const auto set = [&variable, &argument](const std::string& text) {
      const std::optional<Index> value = detail::to_integer(detail::trim(text));
      if (!value || !std::in_range<T>(*value)) {
        const char* problem =
            detail::looks_like_integer(text) ? ", which overflows" : ", but must be an integer";
        throw CLI::ValidationError(argument.name + " is " + detail::in_quotes(text) + problem);
      }
      variable = static_cast<T>(*value);
    };
    return app.add_option_function<std::string>(name, set, help);
  } else if constexpr (!std::is_same_v<T, Variable>) {
    return app.add_option_function<T>(
        name, [&variable](const T& value) { variable = value; }, help);
  } else {
    return app.add_option(name, variable, help)->allow_extra_args(false);
  }
}

void add_command(CLI::App& parent, const Command& command) {
  CLI::App& app = *parent.add_subcommand(command.name, command.summary);
  std::string footer = "Examples:";
  for (const std::string& line : CLI::detail::split(command.examples, '\n'))
    footer += "\n  " + line;
  app.footer(footer);
  for (const Argument& argument : command.arguments) {
    CLI::Option* option = std::visit([&](auto* variable) { return bind(app, argument, *variable); },
                                     argument.variable);
    option->required(argument.required)->type_name(argument.placeholder);
    if (!argument.choices.empty()) option->check(CLI::IsMember(argument.choices).description(""));
  }
}

/// A complaint about the first word that is neither a command nor one of its options, if any is.
std::string misspelling(const std::vector<Command>& commands,
                        const std::vector<std::string>& words) {
  if (words.empty() || words[0].starts_with('-')) return {};
  std::vector<std::string> names;
  for (const Command& command : commands) {
    if (names.emplace_back(command.name) != words[0]) continue;
    std::vector<std::string> options = {"--help"};
    for (const Argument& argument : command.arguments) {
      const std::size_t dashes = argument.name.find("--");
      if (dashes != std::string::npos) options.push_back(argument.name.substr(dashes));
    }
    for (const std::string& word : words) {
      const std::string option = word.substr(0, word.find('='));
      if (!word.starts_with("--") || std::ranges::count(options, option) > 0) continue;
      return detail::in_quotes(option) + " is not an option of " + command.name +
             detail::suggestion(option, options);
    }
    return {};
  }
  return detail::in_quotes(words[0]) + " is not a command" + detail::suggestion(words[0], names);
}

int run(int argc, char** argv) {
  if (argc > 1 && is_model_command(argv[1])) return fail(hand_over(argc, argv).message());
  const std::vector<Command> commands = all_commands();
  CLI::App app("Exact pooling and convolution rules for PyTorch, ONNX and their runtimes.",
               "poolproof");
  app.set_version_flag("--version", "poolproof " + std::string(library_version));
  app.require_subcommand(1);
  for (const Command& command : commands) add_command(app, command);
  app.footer(
      "For ONNX models, check, fix and verify hand over to poolproof-onnx.\n\n"
      "Exit status: 0 answered, 1 findings or failures, 2 bad input.\n\nExample:\n"
      "  poolproof explain 'avg_pool2d(3, 2, 1, ceil_mode=True)' --input 1x1x4x4");
  if (argc <= 1) {
    std::cerr << app.help();
    return bad_input;
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& done) {
    return app.exit(done);
  } catch (const CLI::ParseError& error) {
    const std::string complaint = misspelling(commands, {argv + 1, argv + argc});
    return fail(complaint.empty() ? std::string(error.what()) + " (see --help)" : complaint);
  }
  for (const Command& command : commands) {
    if (!app.got_subcommand(command.name)) continue;
    const Result<Exit> result = command.run();
    if (!result) return fail(result.error().message());
    if (!std::cout.flush()) return fail("standard output cannot be written");
    return static_cast<int>(*result);
  }
  return bad_input;
}

}  // namespace
}  // namespace poolproof::cli

int main(int argc, char** argv) {
  // Past a limit on file size, a write then fails and is cleaned up like any other.
  std::signal(SIGXFSZ, SIG_IGN);
  poolproof::support::defer_interruptions();
  try {
    return poolproof::cli::run(argc, argv);
  } catch (const std::bad_alloc&) {
    return poolproof::cli::fail("out of memory");
  } catch (const std::exception& error) {
    return poolproof::cli::fail(error.what());
  }
}
