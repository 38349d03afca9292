#include "connectors/files/connector.h"
#include "dray/registry.h"
#include "formats/codecs/codecs.h"

namespace dray {

Registry& registry() {
  static Registry built_in = [] {
    Registry all;
    all.connectors.push_back(files_connector());
    all.codecs = {gzip_codec(), bzip2_codec(), zstd_codec()};
    return all;
  }();
  return built_in;
}

}  // namespace dray
