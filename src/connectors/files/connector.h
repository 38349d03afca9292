#pragma once

#include "dray/registry.h"

namespace dray {

Connector files_connector();

}  // namespace dray
