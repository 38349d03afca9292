#include "engine/sql/duckdb_api.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <string_view>

#include "dray/error.h"

namespace dray::sql::duck {
namespace {

constexpr const char* kLibrary = "libduckdb.so";
constexpr std::string_view kVersion = "v1.5.1";

void* loaded(void* found) {
  if (found != nullptr) return found;
  throw Error(Code::internal, kLibrary, dlerror(), "install dray again");
}

Api load() {
  void* library = loaded(dlopen(kLibrary, RTLD_LAZY));
  Api api{};
#define DRAY_LOOK_UP(name, signature) \
  api.name = reinterpret_cast<decltype(api.name)>(loaded(dlsym(library, "duckdb_" #name)));
  DRAY_DUCKDB_FUNCTIONS(DRAY_LOOK_UP)
#undef DRAY_LOOK_UP
  if (api.library_version() != kVersion) {
    throw Error(Code::internal, kLibrary,
                fmt::format("it is DuckDB {}, and dray needs {}", api.library_version(), kVersion),
                "unset LD_LIBRARY_PATH, or install dray again");
  }
  return api;
}

}  // namespace

const Api& api() {
  static const Api functions = load();
  return functions;
}

std::string take_string(char* text) {
  const std::unique_ptr<char, Deleter> owner(text, api().free);
  return text == nullptr ? "" : text;
}

}  // namespace dray::sql::duck
