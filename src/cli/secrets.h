#pragma once

#include <span>
#include <string>
#include <vector>

#include "dray/error.h"

namespace dray::cli {

// Overwrites passwords in the process's own arguments, which `ps` shows to every user. The values
// of --set go too, since a job file may put any of them in a password's place.
void blank_secrets(std::span<char*> arguments);

// A URL typed where a number or a name belongs is echoed by code that expects no password.
Error without_secrets(const Error& error, const std::vector<std::string>& arguments);

}  // namespace dray::cli
