#include "bindings/graph/contents.h"

#include "bindings/graph/evaluation.h"

namespace numetal::bindings {

Node::Node(Call from, LayoutPtr result)
    : call(std::move(from)), layout(std::move(result)), weight(call.operation->weight) {
  // Whatever can throw comes first, since the destructor would not run.
  places_.resize(call.operands.size());
  for (const auto& [contents, _] : call.operands) {
    if (contents) contents->readers_.reserve(contents->readers_.size() + call.operands.size());
  }
  for (uint32_t i = 0; i < call.operands.size(); ++i) {
    Contents* input = call.operands[i].contents.get();
    if (!input) continue;
    places_[i] = input->readers_.size();
    input->readers_.push_back({this, i});
    input->readers_added += 1;
    input->relist();
    if (const Node* pending = input->node()) {
      weight += pending->weight;
      reads_view |= pending->reads_view;
    }
    reads_view |= input->has_writable_view();
  }
  Contents::nodes_reading_views += reads_view;
}

Node::~Node() {
  Contents::nodes_reading_views -= reads_view;
  for (size_t i = 0; i < call.operands.size(); ++i) {
    Contents* input = call.operands[i].contents.get();
    if (!input) continue;
    const Reader moved = input->readers_[places_[i]] = input->readers_.back();
    moved.node->places_[moved.operand] = places_[i];
    input->readers_.pop_back();
    input->relist();
  }
}

ContentsPtr Contents::of(std::shared_ptr<Buffer> buffer) {
  if (Contents* known = find(*buffer)) return known->shared_from_this();
  auto contents = std::make_shared<Contents>(buffer->device, buffer->length, buffer->storage);
  contents->set_buffer(std::move(buffer));
  return contents;
}

ContentsPtr Contents::pending(std::unique_ptr<Node> node) {
  Device& device = node->call.operation->device;
  auto contents = std::make_shared<Contents>(device, node->layout->span_bytes(),
                                             device.traits().buffer_storage);
  contents->set_node(std::move(node));
  return contents;
}

Contents::~Contents() {
  move_to(nullptr);
  if (buffer_) buffer_->holder = nullptr;
}

std::shared_ptr<Buffer> Contents::buffer() {
  while (!buffer_) evaluate(shared_from_this());
  return buffer_;
}

bool Contents::is_read(const Reader& reader, Range range) const {
  const Range read = range_of(*reader.node->call.operands[reader.operand].layout);
  return std::max(read.begin, range.begin) < std::min(read.end, range.end);
}

bool Contents::has_readers(Range range) const {
  return std::any_of(readers_.begin(), readers_.end(),
                     [&](const Reader& reader) { return is_read(reader, range); });
}

void Contents::set_buffer(std::shared_ptr<Buffer> buffer) {
  buffer_ = std::move(buffer);
  buffer_->holder = this;
  const std::unique_ptr<Node> finished = std::move(node_);
  generation += 1;
  relist();
}

void Contents::set_node(std::unique_ptr<Node> node) {
  node_.swap(node);
  node_->owner = this;
  generation += 1;
  relist();
}

bool Contents::can_detach() const {
  if (!buffer_) return true;
  // A view, and a launch that is waiting for room, each hold the buffer too.
  return buffer_.use_count() == 1 && !buffer_->wrapped() &&
         storage == device.traits().buffer_storage;
}

void Contents::detach_and_defer(Call call, LayoutPtr layout) {
  const auto old = std::make_shared<Contents>(device, length, storage);
  // The new node is a reader like the others, so nothing after it can throw.
  auto node = std::make_unique<Node>(std::move(call), std::move(layout));
  node->is_update = true;
  hand_down(old);
  set_node(std::move(node));
}

void Contents::detach_and_take(Contents& other) {
  hand_down(std::make_shared<Contents>(device, length, storage));
  set_buffer(std::move(other.buffer_));
}

// Gives `old` its value and its readers.
void Contents::hand_down(const ContentsPtr& old) {
  old->readers_ = std::move(readers_);
  for (const auto& [reader, operand] : old->readers_) reader->call.operands[operand].contents = old;
  if (buffer_) {
    old->set_buffer(std::move(buffer_));
  } else {
    old->set_node(std::move(node_));
  }
  writes += 1;
}

void Contents::relist() {
  const bool is_orphan = buffer_ && !held() && !readers_.empty();
  move_to(node_ && held() ? &awaited : is_orphan ? &orphans : nullptr);
}

void Contents::move_to(ContentsList* list) {
  if (list == list_) return;
  if (list_) {
    (previous_ ? previous_->next_ : list_->first) = next_;
    (next_ ? next_->previous_ : list_->last) = previous_;
    list_->bytes -= length;
  }
  list_ = list;
  if (!list) return;
  previous_ = std::exchange(list->last, this);
  next_ = nullptr;
  (previous_ ? previous_->next_ : list->first) = this;
  list->bytes += length;
}

}  // namespace numetal::bindings
