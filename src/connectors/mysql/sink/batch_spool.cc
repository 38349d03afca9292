#include "connectors/mysql/sink/batch_spool.h"

#include <utility>

#include "dray/error.h"

namespace dray::mysql {

// Each batch is its places, then three buffers per column; each of those follows its size.
void BatchSpool::add(const Batch& batch) {
  if (!file_) file_.emplace(folder_);
  Bytes bytes;
  const auto append = [&](std::string_view piece) {
    bytes.append_value(piece.size());
    bytes.append(piece);
  };
  append({reinterpret_cast<const char*>(batch.places.data()), batch.rows() * sizeof(Place)});
  types_.clear();
  for (const Column& column : batch.columns) {
    types_.push_back(column.type);
    for (const Buffer* buffer : {&column.validity, &column.offsets, &column.values}) {
      append(buffer->view());
    }
  }
  file_->write(bytes.view());
}

void BatchSpool::drain(const std::function<void(Batch)>& take) {
  std::uint64_t at = 0;
  const auto next = [&] {
    std::size_t size = 0;
    file_->read_at(at, reinterpret_cast<char*>(&size), sizeof size);
    Bytes bytes;
    if (size > 0) file_->read_at(at + sizeof size, bytes.extend(size), size);
    at += sizeof size + size;
    return bytes.finish();
  };
  while (file_ && at < file_->size()) {
    throw_if_stopped();
    const Buffer places = next();
    const std::size_t rows = places.size() / sizeof(Place);
    Batch batch{.places = {places.as<Place>(), places.as<Place>() + rows}};
    for (const Type& type : types_) batch.columns.push_back({type, rows, next(), next(), next()});
    take(std::move(batch));
  }
  file_.reset();
}

}  // namespace dray::mysql
