#include "formats/arrow_module/loose_maps.h"

#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include <limits>

namespace dray::columnar {
namespace {

using parquet::schema::GroupNode;
using parquet::schema::Node;
using parquet::schema::NodePtr;
using parquet::schema::PrimitiveNode;

// A field's id is all that Arrow passes on.
constexpr int kMark = std::numeric_limits<int>::max();

const GroupNode* as_group(const Node& node) {
  return node.is_group() ? static_cast<const GroupNode*>(&node) : nullptr;
}

bool has_optional_keys(const GroupNode& group) {
  if (!group.logical_type()->is_map() || group.field_count() != 1) return false;
  const GroupNode* entries = as_group(*group.field(0));
  return entries != nullptr && entries->field_count() == 2 && entries->field(0)->is_optional();
}

bool holds_loose_map(const Node& node) {
  const GroupNode* group = as_group(node);
  for (int i = 0; group != nullptr && i < group->field_count(); ++i) {
    if (holds_loose_map(*group->field(i))) return true;
  }
  return group != nullptr && has_optional_keys(*group);
}

// A node belongs to one parent, so all are made anew.
NodePtr rewritten(const Node& node, bool is_entries) {
  const GroupNode* group = as_group(node);
  if (group == nullptr) {
    const auto& leaf = static_cast<const PrimitiveNode&>(node);
    return PrimitiveNode::Make(leaf.name(), leaf.repetition(), leaf.logical_type(),
                               leaf.physical_type(), leaf.type_length());
  }
  const bool loose = has_optional_keys(*group);
  parquet::schema::NodeVector fields;
  for (int i = 0; i < group->field_count(); ++i)
    fields.push_back(rewritten(*group->field(i), loose));
  auto meaning = loose ? parquet::LogicalType::List() : group->logical_type();
  if (is_entries || meaning->is_none()) meaning = nullptr;
  return GroupNode::Make(group->name(), group->repetition(), fields, meaning, loose ? kMark : -1);
}

}  // namespace

std::unique_ptr<parquet::SchemaDescriptor> with_loose_maps_as_lists(
    const parquet::SchemaDescriptor& schema) {
  if (!holds_loose_map(*schema.group_node())) return nullptr;
  auto changed = std::make_unique<parquet::SchemaDescriptor>();
  changed->Init(rewritten(*schema.group_node(), false));
  return changed;
}

bool is_loose_map(const parquet::arrow::SchemaField& field) {
  const auto& notes = field.field->metadata();
  return notes && notes->Get("PARQUET:field_id").ValueOr("") == std::to_string(kMark) &&
         field.children.size() == 1 && field.children[0].children.size() == 2;
}

}  // namespace dray::columnar
