#pragma once

#include <string>
#include <string_view>

namespace dray::cli {

// A script that asks `dray complete` at each Tab. Throws Code::usage for an unknown shell.
std::string completion_script(std::string_view shell);

// `words` holds a word per line, from the command up to the one being typed, which may be empty.
// They come on stdin because they may hold a password. Returns a line per candidate: the whole
// word, a tab and a description. No candidate means that file names are wanted.
std::string complete(std::string_view words);

}  // namespace dray::cli
