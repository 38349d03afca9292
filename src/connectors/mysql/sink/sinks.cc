#include "connectors/mysql/sink/sinks.h"

#include "connectors/mysql/address.h"
#include "connectors/mysql/sink/table_sink.h"

namespace dray::mysql {

std::unique_ptr<Sink> open_sink(const Endpoint& target, const SinkContext& context) {
  const Address address = address_of(target);
  if (address.shards.size() > 1)
    throw Error(Code::usage, address.name, "this names several tables");
  const TableUrl& url = address.shards[0];
  auto link = std::make_shared<Link>(url.login, url.name(), context.settings.lock_timeout);
  return std::make_unique<TableSink>(Session(url, std::move(link)), target.options,
                                     context.settings, TableSink::Role::whole);
}

}  // namespace dray::mysql
