#pragma once

#include "dray/registry.h"

namespace dray {

Connector mysql_connector();

}  // namespace dray
