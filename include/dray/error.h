#pragma once

#include <cstdint>
#include <exception>
#include <string>
#include <string_view>
#include <vector>

namespace dray {

enum class Code : std::uint8_t {
  usage,        // The command or an option is wrong.
  bad_input,    // The input cannot be read as its format.
  bad_value,    // A row was rejected.
  limit,        // The input is past a stated limit.
  query,        // A step failed on the data.
  io,           // A file could not be read or written.
  server,       // A server refused or went away.
  conflict,     // The target exists, is busy, or already holds this input.
  interrupted,  // The user stopped the job.
  partial,      // Part of the output is visible, or the outcome is unknown.
  internal,     // A bug in dray.
};

// The code's stable name, as --json prints it.
std::string_view name_of(Code code);

// Says where, what, and what to try. No part may hold a password.
class Error : public std::exception {
 public:
  Error(Code code, std::string where, std::string problem, std::string hint = {});

  Code code() const { return code_; }
  const std::string& where() const { return where_; }
  const std::string& problem() const { return problem_; }
  const std::string& hint() const { return hint_; }
  const char* what() const noexcept override { return message_.c_str(); }  // "where: problem"

  // Whether the same work may succeed later: a lost connection, a deadlock, a server that restarts.
  // The engine then tries the job again; see Sink::lock() and Source::recover().
  bool transient() const { return transient_; }
  void set_transient(bool transient) { transient_ = transient; }

 private:
  Code code_;
  std::string where_;
  std::string problem_;
  std::string hint_;
  std::string message_;
  bool transient_ = false;
};

// The error for a failed system call, from errno: "where: cannot <action>: <reason>".
Error system_error(std::string where, std::string_view action);

// A user's value for a message: quoted, cut if long, with unprintable bytes escaped.
std::string quoted(std::string_view value);

// "did you mean 'x'?" for the nearest candidate, or a list of the candidates when none is near.
std::string suggest(std::string_view wrong, const std::vector<std::string>& candidates);

// Asks every job of this process to stop. Safe in a signal handler.
void request_stop();
bool stop_requested();
// Long loops and waits call this; it throws Code::interrupted.
void throw_if_stopped();

}  // namespace dray
