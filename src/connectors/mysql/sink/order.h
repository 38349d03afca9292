#pragma once

#include <string>

#include "connectors/mysql/sink/planner.h"

namespace dray::mysql {

// What the planner has learned about the table and the input.
struct Findings {
  bool large = false;
  bool can_insert = true;  // The input has every column that needs a value.
  Triggers triggers = Triggers::none;
  std::string auto_increment;
};

// For the method that is chosen: chooses the order of the rows, the number of connections, the way
// to settle duplicates, and the indexes that can wait.
void choose_order(const Situation& situation, const Findings& findings, Choice& choice);

}  // namespace dray::mysql
