#include "connectors/files/source/listing.h"

#include <fnmatch.h>

#include <set>
#include <span>
#include <utility>

#include "connectors/files/globs.h"
#include "dray/error.h"

namespace dray::files {
namespace {

bool matches(const std::string& pattern, const std::string& name) {
  return ::fnmatch(pattern.c_str(), name.c_str(), FNM_NOESCAPE) == 0;
}

// Hive pads its write numbers with zeros to seven digits, which tells them from a folder named
// base_2024.
bool marks_acid_table(const FileInfo& entry) {
  if (entry.name == "_orc_acid_version") return true;
  if (entry.kind != FileInfo::Kind::folder) return false;
  const std::string number = "0[0-9][0-9][0-9][0-9][0-9][0-9]*";
  return matches("base_" + number, entry.name) || matches("delta_" + number, entry.name) ||
         matches("delete_delta_" + number, entry.name);
}

void refuse_if_acid(const std::string& name, const FileInfo& entry) {
  if (!marks_acid_table(entry)) return;
  throw Error(Code::bad_input, name,
              "this belongs to a Hive ACID table, whose files also hold deleted and outdated rows",
              "export the table with Hive first, as with INSERT OVERWRITE DIRECTORY");
}

// Each method returns whether to go on.
class Walk {
 public:
  Walk(FileSystem& system, const std::function<bool(SourceFile)>& visit)
      : system_(system), visit_(visit) {}

  bool take(const std::string& name, const FileInfo& info) {
    if (info.kind == FileInfo::Kind::stream) return visit_({name, name, info});
    return descend({name, system_.canonical(name), info});
  }

  // Takes whatever matches `pattern` below `folder`.
  bool expand(const std::string& folder, std::span<const std::string> pattern) {
    const std::string& segment = pattern.front();
    const std::string literal = join(folder, segment);
    if (const auto found = system_.info(literal))
      return follow(literal, *found, pattern.subspan(1));
    const Globs globs(folder);
    if (!globs.has_wildcard(segment)) return true;

    const bool any_depth = globs.is_any_depth(segment) && pattern.size() > 1;
    if (any_depth && !expand(folder, pattern.subspan(1))) return false;
    for (const FileInfo& entry : system_.list(folder.empty() ? "." : folder)) {
      if (is_hidden(entry.name) && !is_hidden(segment)) continue;
      if (!globs.matches(segment, entry.name) || (any_depth && entry.link)) continue;
      const std::string name = join(folder, entry.name);
      refuse_if_acid(name, entry);
      if (!follow(name, entry, any_depth ? pattern : pattern.subspan(1))) return false;
    }
    return true;
  }

 private:
  bool follow(const std::string& name, const FileInfo& info, std::span<const std::string> rest) {
    if (!rest.empty()) return info.kind != FileInfo::Kind::folder || expand(name, rest);
    return descend({name, system_.canonical(name), info});
  }

  bool descend(SourceFile found) {
    throw_if_stopped();
    if (found.info.dangling) {
      throw Error(Code::io, found.name, "this link leads nowhere", "mend or remove it");
    }
    if (found.is_stream()) {
      throw Error(Code::bad_input, found.name, "a pipe or device cannot be read among files",
                  "read it alone, or leave it out with a glob");
    }
    if (found.info.kind == FileInfo::Kind::file) return visit_(std::move(found));
    // A link back to a folder that is being read adds nothing.
    if (!entered_.insert(found.path).second) return true;
    for (const FileInfo& entry : system_.list(found.path)) {
      const std::string name = join(found.name, entry.name);
      const std::string path = join(found.path, entry.name);
      refuse_if_acid(name, entry);
      if (is_hidden(entry.name)) continue;
      const bool resolves = entry.link && !entry.dangling;
      if (!descend({name, resolves ? system_.canonical(path) : path, entry})) return false;
    }
    entered_.erase(found.path);
    return true;
  }

  FileSystem& system_;
  const std::function<bool(SourceFile)>& visit_;
  std::set<std::string> entered_;
};

[[noreturn]] void refuse_as_missing(FileSystem& system, const std::string& path) {
  if (system.info(path)) {
    throw Error(Code::io, path, "the folder holds no file to read",
                "names that begin with _ or . are skipped");
  }
  if (Globs(path).has_wildcard(path)) throw Error(Code::io, path, "no file matches");
  std::string hint;
  const std::string absolute = system.canonical(path);
  const auto folder = system.info(parent_of(absolute));
  if (folder && folder->kind == FileInfo::Kind::folder) {
    std::vector<std::string> names;
    for (const FileInfo& entry : system.list(parent_of(absolute))) names.push_back(entry.name);
    hint = suggest(last_name_of(absolute), names);
  }
  throw Error(Code::io, path, "no such file or folder", hint.ends_with('?') ? hint : "");
}

}  // namespace

void visit_files(const Address& address, const std::function<bool(SourceFile)>& visit) {
  const auto& [system, path] = address;
  if (const auto found = system->info(path)) {
    Walk(*system, visit).take(path, *found);
  } else if (const Globs globs(path); globs.has_wildcard(path)) {
    // A pattern can reach a file in several ways.
    std::set<std::string> seen;
    const std::function<bool(SourceFile)> visit_once = [&](SourceFile file) {
      return !seen.insert(file.name).second || visit(std::move(file));
    };
    for (const std::string& pattern : globs.without_braces(path)) {
      const std::vector<std::string> segments = segments_of(pattern);
      if (segments.empty()) continue;
      if (!Walk(*system, visit_once).expand(std::string(root_of(pattern)), segments)) return;
    }
  }
}

std::vector<SourceFile> list_files(const Address& address) {
  std::vector<SourceFile> files;
  visit_files(address, [&](SourceFile file) {
    files.push_back(std::move(file));
    return true;
  });
  if (files.empty()) refuse_as_missing(*address.system, address.path);
  return files;
}

void check_unchanged(FileSystem& system, const std::vector<SourceFile>& files) {
  if (files.empty() || files.front().is_stream()) return;  // A stream is read alone.
  std::vector<std::string> paths;
  for (const SourceFile& file : files) paths.push_back(file.path);
  const std::vector<std::optional<FileInfo>> now = system.infos(paths);
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (!now[i] || !now[i]->is_same_version(files[i].info)) refuse_as_changed(files[i], now[i]);
  }
}

void refuse_as_changed(const SourceFile& file, const std::optional<FileInfo>& now) {
  const FileInfo& then = file.info;
  std::string change = "changed";
  if (!now) {
    change = "was removed";
  } else if (now->id != then.id) {
    change = "was replaced";
  } else if (now->size != then.size) {
    change = now->size > then.size ? "grew" : "shrank";
  }
  throw Error(Code::io, file.name, "the file " + change + " while it was read",
              "run the job again once the file is complete, or pipe in what it holds now");
}

}  // namespace dray::files
