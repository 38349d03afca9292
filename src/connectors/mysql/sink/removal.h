#pragma once

#include <string>
#include <vector>

#include "connectors/mysql/sink/method.h"

namespace dray::mysql {

// Deletes the rows that an overwrite replaces, inside its transaction. Unless the load lets
// deletes cascade, it throws rather than change a row that refers to them.
class Removal {
 public:
  explicit Removal(const Run& run);

  // Before the first new row. In a merge it only keeps other clients out.
  void begin();
  // In a merge: deletes the old rows whose keys the job has not brought.
  void remove_leftovers();

  // For the plan.
  std::string statement() const;

 private:
  std::string where_leftover() const;
  void remove(const std::string& condition);
  void remove_leaves(const std::string& condition, const std::vector<const ForeignKey*>& own);
  void refuse_if_referred_to(const std::string& condition, const ForeignKey& key);
  std::uint64_t execute_delete(const std::string& condition);
  [[noreturn]] void refuse(const std::string& problem, const std::string& hint);

  Session& session_;
  const Load& load_;
  Lessons& lessons_;
  std::string table_;
  std::string in_slice_;
  std::string has_old_key_ = "TRUE";  // False for the rows that the job adds without a key.
  bool may_have_hidden_children_;
};

}  // namespace dray::mysql
