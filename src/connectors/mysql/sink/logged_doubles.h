#pragma once

#include <functional>
#include <memory>

#include "connectors/mysql/sink/load.h"
#include "connectors/mysql/sink/session.h"

namespace dray::mysql {

// Where MySQL logs statements, it spells some DOUBLE parameters with a digit too few, and a replica
// would hold another number. There, this makes `load` take its doubles as text, and has the writer
// that `open` returns fed so.
std::unique_ptr<Writer> keeping_logged_doubles(
    Session& session, Load& load, const std::function<std::unique_ptr<Writer>()>& open);

}  // namespace dray::mysql
