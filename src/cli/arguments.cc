#include "cli/arguments.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <utility>

#include "dray/error.h"
#include "dray/sink.h"

namespace dray::cli {
namespace {

[[noreturn]] void refuse(std::string problem, std::string hint) {
  throw Error(Code::usage, "", std::move(problem), std::move(hint));
}

std::string echoed(const std::string& word) { return dray::quoted(redacted(word)); }

bool is_flag(const std::string& word) { return word.size() > 1 && word.front() == '-'; }

// Without its value, which may be a password: --password=x, -px.
std::string flag_name(const std::string& word) {
  return word.substr(0, word.starts_with("--") ? word.find('=') : 2);
}

const Command& command_named(const std::string& word) {
  if (word == "--help" || word == "-h") return *find_command("help");
  if (const Command* command = find_command(word)) return *command;
  if (is_flag(word)) {
    refuse(fmt::format("expected a command, not {}", echoed(flag_name(word))),
           "flags follow the command; see 'dray help'");
  }
  refuse(fmt::format("there is no command {}", echoed(word)),
         suggest(word, listed_command_names()));
}

std::string hint_for_flag(const Command& command, const std::string& flag) {
  std::string key = flag.substr(2);
  std::ranges::replace(key, '-', '_');
  std::string as_pair;
  for (const auto& [option, side] : {std::pair{&kRead, Side::read}, {&kWrite, Side::write}}) {
    const bool declared = find_option(any_endpoint_options(side), key) != nullptr;
    if (declared && find_option(command.flags, option->name) != nullptr) {
      as_pair +=
          fmt::format("{}'{} {}=...'", as_pair.empty() ? "" : " or ", letter_of(*option), key);
    }
  }
  if (!as_pair.empty()) return fmt::format("did you mean {}?", as_pair);

  std::vector<std::string> flags;
  for (const Option* option : command.flags) flags.push_back(flag_of(*option));
  return suggest(flag, flags);
}

// `rest` is what no declared flag took.
std::vector<std::string> operands_among(const Command& command,
                                        const std::vector<std::string>& rest) {
  std::vector<std::string> operands;
  bool flags_ended = false;
  for (const std::string& word : rest) {
    if (flags_ended || !is_flag(word)) {
      operands.push_back(word);
    } else if (word == "--") {
      flags_ended = true;
    } else {
      refuse(fmt::format("dray {} has no flag {}", command.name, echoed(flag_name(word))),
             hint_for_flag(command, flag_name(word)));
    }
  }
  return operands;
}

void check_operands(const Command& command, const std::vector<std::string>& operands) {
  const std::string usage = "usage: " + usage_of(command);
  if (operands.size() > command.operands.size()) {
    refuse(fmt::format("{} is one argument too many", echoed(operands[command.operands.size()])),
           usage + "; put patterns and SQL in quotes, as in 'logs/*.csv'");
  }
  for (std::size_t i = 0; i < command.operands.size(); ++i) {
    const std::string_view name = command.operands[i];
    if (name.starts_with('[')) continue;
    if (i >= operands.size()) refuse(fmt::format("{} is missing", name), usage);
    if (operands[i].empty()) refuse(fmt::format("{} is empty", name), usage);
  }
}

void add_pair(Arguments& arguments, const Option& option, const std::string& pair) {
  const std::string flag = letter_of(option).empty() ? flag_of(option) : letter_of(option);
  const std::size_t equals = pair.find('=');
  const std::string key = pair.substr(0, equals);
  if (equals == std::string::npos || key.empty() || key.find("://") != std::string::npos) {
    refuse(fmt::format("{} takes KEY=VALUE, not {}", flag, echoed(pair)),
           "join the two with '=', without spaces");
  }
  if (!arguments.pairs[&option].emplace(key, pair.substr(equals + 1)).second) {
    refuse(fmt::format("{} {} is given twice", flag, echoed(key)), "keep one");
  }
}

void add_values(Arguments& arguments, const Option& option,
                const std::vector<std::string>& values) {
  for (const std::string& value : values) {
    if (takes_pairs(option)) {
      add_pair(arguments, option, value);
    } else if (&option == &kMode) {
      add_pair(arguments, kWrite, "mode=" + value);
    } else if (values.size() > 1 && option.type != OptionType::flag) {
      refuse(fmt::format("{} is given twice", flag_of(option)), "keep one");
    } else {
      arguments.options.set(std::string(option.name), value);
    }
  }
}

// CLI11 takes the word after `--where=` for its value, where the user gave an empty one.
std::vector<std::string> parser_input(const OptionList& flags,
                                      const std::vector<std::string>& words) {
  std::vector<std::string> input;
  for (const std::string& word : words) {
    input.push_back(word);
    const bool empty_value = std::ranges::any_of(flags, [&](const Option* option) {
      return option->type != OptionType::flag && word == flag_of(*option) + "=";
    });
    if (empty_value) input.emplace_back();
  }
  std::ranges::reverse(input);
  input.pop_back();  // The command.
  return input;
}

}  // namespace

Options::Values Arguments::pairs_of(const Option& option) const {
  const auto found = pairs.find(&option);
  return found == pairs.end() ? Options::Values() : found->second;
}

Arguments parse_arguments(const std::vector<std::string>& words) {
  const Command& command = command_named(words.at(0));
  OptionList flags = command.flags;
  flags.push_back(&kHelp);

  CLI::App parser;
  parser.set_help_flag();
  parser.allow_extras();
  for (const Option* option : flags) {
    const std::string letter = letter_of(*option);
    const std::string names = flag_of(*option) + (letter.empty() ? "" : "," + letter);
    (option->type == OptionType::flag ? parser.add_flag(names) : parser.add_option(names))
        ->take_all();
  }
  try {
    parser.parse(parser_input(flags, words));
  } catch (const CLI::ArgumentMismatch&) {
    refuse(fmt::format("{} needs a value", echoed(words.back())),
           fmt::format("see 'dray help {}'", command.name));
  } catch (const CLI::ParseError& error) {
    refuse(error.what(), "usage: " + usage_of(command));
  }

  if (parser.count(flag_of(kHelp)) > 0) {
    return {.command = find_command("help"), .operands = {std::string(command.name)}};
  }
  Arguments arguments{.command = &command, .operands = operands_among(command, parser.remaining())};
  for (const Option* option : command.flags) {
    add_values(arguments, *option, parser.get_option(flag_of(*option))->results());
  }
  check_operands(command, arguments.operands);
  return arguments;
}

}  // namespace dray::cli
