#include "connectors/files/hdfs/access.h"

#include "clients/hdfs/failures.h"
#include "connectors/files/paths.h"

namespace dray::files {

Access::Access(hdfs::Client& client, std::string like, std::optional<Permission> exact,
               Permission usual)
    : client_(client), like_(std::move(like)), exact_(exact), usual_(usual) {
  if (like_.empty()) return;
  model_ = client.namenode.status(like_);
  if (!model_) throw Error(Code::io, client.config.url() + like_, "no such file or folder");
}

hdfs::NewPermission Access::at_first() const {
  if (model_)
    return {static_cast<Permission>(usual_ & 0700), static_cast<Permission>(usual_ & 0700)};
  if (exact_) return {*exact_, *exact_};
  return {static_cast<Permission>(usual_ & ~client_.config.umask), usual_};
}

void Access::apply(const std::string& path, const hdfs::Status& made) const {
  if (!is_chosen()) return;
  hdfs::NameNode& namenode = client_.namenode;
  Permission permission = 0;
  if (model_) {
    // Only a superuser may give a file away, and only a member may choose its group. What the old
    // group was allowed must not pass to another.
    const bool same_group = (made.owner != model_->owner && try_owner(path, model_->owner)) ||
                            made.group == model_->group || try_owner(path, made.owner);
    const int group_extras = 070 & ~((model_->permission & 07) << 3);
    permission = model_->permission & ~(same_group || model_->has_acl ? 0 : group_extras);
    if (made.has_acl) namenode.remove_acl(path);
    if (model_->has_acl) namenode.copy_acl(like_, path);
  }
  permission = exact_.value_or(permission);
  if (model_ || permission != made.permission) namenode.set_permission(path, permission);
}

bool Access::try_owner(const std::string& path, const std::string& owner) const {
  try {
    client_.namenode.set_owner(path, owner, model_->group);
    return true;
  } catch (const hadoop::RemoteError& error) {
    if (!hdfs::is_denied(error)) throw;
    return false;
  }
}

Permission sharing_around(hdfs::Client& client, const std::string& path) {
  const std::optional<hdfs::Status> folder = client.namenode.status(parent_of(path));
  return folder && !folder->has_acl ? folder->permission : 0;
}

}  // namespace dray::files
