#include "connectors/mysql/sink/sinks.h"

#include "connectors/mysql/options.h"
#include "connectors/mysql/sink/shards/sink.h"
#include "connectors/mysql/sink/table_sink.h"

namespace dray::mysql {

std::unique_ptr<Sink> open_sink(const Endpoint& target, const SinkContext& context) {
  const Address address = address_of(target);
  if (address.shards.size() > 1) return open_shards(address, target.options, context.settings);
  if (target.options.has(kShardBy)) {
    throw Error(Code::usage, "option shard_by", "the URL names one table",
                "name the shards with {0..15} or {a,b}, in quotes so that the shell leaves them");
  }
  const TableUrl& url = address.shards[0];
  auto link = std::make_shared<Link>(url.login, url.name(), context.settings.lock_timeout);
  return std::make_unique<TableSink>(Session(url, std::move(link)), target.options,
                                     context.settings, TableSink::Role::whole);
}

}  // namespace dray::mysql
