#include "connectors/mysql/connector.h"

#include "connectors/mysql/options.h"
#include "connectors/mysql/sink/sinks.h"

namespace dray {

Connector mysql_connector() {
  return {
      .name = "mysql",
      .summary =
          "A table in MySQL 8: mysql://user:password@host:port/database/table. The port, the user "
          "and the password may be left out. A missing table is created.",
      .schemes = {"mysql"},
      .write_options = {&mysql::kConnections, &mysql::kPasswordFile, &mysql::kSslMode,
                        &mysql::kSslCa, &mysql::kPrimaryKey, &mysql::kOnDuplicate, &mysql::kMethod},
      .open_sink = mysql::open_sink,
  };
}

}  // namespace dray
