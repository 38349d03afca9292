#include "dray/registry.h"

namespace dray {

Registry& registry() {
  static Registry built_in = [] {
    Registry all;
    return all;
  }();
  return built_in;
}

}  // namespace dray
