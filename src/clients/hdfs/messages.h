#pragma once

#include <string>
#include <string_view>

#include "clients/hdfs/hdfs.upb.h"
#include "clients/hdfs/types.h"
#include "clients/wire/protobuf.h"

// Between the client's types and the messages that NameNodes and DataNodes share.
namespace dray::hdfs {

// A message of strings or messages, numbered from 1.
std::string wrap(std::string_view first);
std::string wrap(std::string_view first, std::string_view second);
// The first field of a message, which is empty if it is missing.
std::string unwrap(std::string_view message);

std::string encode(const Block& block);
// Says that this node's copy of the block is corrupt.
std::string encode_corrupt(const LocatedBlock& located, const Node& node);

Status status_of(const hdfs_Status* status);
Status decode_status(std::string_view bytes);
LocatedBlock decode_located(std::string_view bytes);
Locations decode_locations(std::string_view bytes);
std::uint64_t decode_number(std::string_view bytes);

}  // namespace dray::hdfs
