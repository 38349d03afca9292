#include "formats/columnar.h"

#include <dlfcn.h>

#include <algorithm>

#include "dray/error.h"

namespace dray {
namespace {

// The module lies beside this library.
std::string module_path() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&module_path), &self);
  const std::string library = self.dli_fname;
  return library.substr(0, library.rfind('/') + 1) + "libdray_arrow.so";
}

const ArrowModule& arrow_module() {
  static const ArrowModule* const loaded = [] {
    void* handle = dlopen(module_path().c_str(), RTLD_LAZY | RTLD_LOCAL);
    void* entry = handle == nullptr ? nullptr : dlsym(handle, "dray_arrow_module");
    if (entry == nullptr) {
      throw Error(Code::internal, "", std::string("cannot load the Arrow module: ") + dlerror(),
                  "build or install dray again");
    }
    return reinterpret_cast<const ArrowModule* (*)()>(entry)();
  }();
  return *loaded;
}

Type for_arrow(Type type) {
  if (type.kind == Kind::line || type.kind == Kind::untyped) return {.kind = Kind::string};
  type.zero_dates = false;
  for (Field& child : type.children) child.type = for_arrow(child.type);
  return type;
}

Type for_parquet(Type type) {
  // Spark and Hive refuse a longer decimal, and DuckDB rounds it to a double.
  if (type.kind == Kind::decimal && type.precision > 38) return {.kind = Kind::string};
  // Readers other than Arrow see a duration as a bare count, so its unit should not vary.
  if (type.kind == Kind::duration) type.scale = std::max<std::uint8_t>(type.scale, 6);
  for (Field& child : type.children) child.type = for_parquet(child.type);
  return type;
}

}  // namespace

Format parquet_format() {
  return {
      .name = "parquet",
      .summary = "Apache Parquet, compressed with snappy (the default), gzip, zstd, lz4 or none.",
      .extensions = {"parquet"},
      .magic = "PAR1",
      .read_options = {&kPickedColumns},
      .typed = true,
      .own_compression = true,
      .decode =
          [](std::shared_ptr<const Input> input, const DecodeContext& context) {
            return arrow_module().decode_parquet(std::move(input), context);
          },
      .stored_type = [](const Type& type) { return for_parquet(for_arrow(type)); },
      .encode = [](const EncodeContext& context) { return arrow_module().encode_parquet(context); },
  };
}

Format arrow_format() {
  return {
      .name = "arrow",
      .summary =
          "An Arrow IPC stream, plain (the default) or compressed with zstd or lz4; the IPC file "
          "form (Feather) is read too.",
      .extensions = {"arrow", "arrows"},
      .magic = "\xFF\xFF\xFF\xFF",
      .other_magic = "ARROW1",
      .read_options = {&kPickedColumns},
      .typed = true,
      .own_compression = true,
      .decode =
          [](std::shared_ptr<const Input> input, const DecodeContext& context) {
            return arrow_module().decode_ipc(std::move(input), context);
          },
      .stored_type = for_arrow,
      .encode = [](const EncodeContext& context) { return arrow_module().encode_ipc(context); },
  };
}

}  // namespace dray
