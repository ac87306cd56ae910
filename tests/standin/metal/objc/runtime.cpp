// An Objective-C runtime for the code that clang emits for Apple's ABI, on Linux: messages, ARC and
// blocks. Nothing is registered at load time, so a selector is its name and a class is the
// compiler's own table. There are no categories, weak references or __block variables.
#include "standin/metal/objc/runtime.h"

#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <new>
#include <span>
#include <vector>

#include "standin/metal/control.h"

namespace standin {
namespace {

using Selector = const char*;

struct Method {
  Selector selector;
  const char* types;
  void* implementation;
};

struct MethodList {
  uint32_t method_size, count;

  std::span<const Method> methods() const {
    return {reinterpret_cast<const Method*>(this + 1), count};
  }
};

struct ClassData {
  static constexpr uint32_t kMetaclass = 1;

  uint32_t flags, first_variable, instance_size;
  const void* variable_layout;
  const char* name;
  const MethodList* method_list;
};

struct Class {
  Class *isa, *superclass;
  void *cache, *vtable;
  const ClassData* data;
};

struct Object {
  Class* isa;
};

// It lies just before each allocated object.
struct alignas(16) Header {
  std::atomic<long> references{1};
};

struct Block {
  static constexpr int kOnHeap = 1 << 24, kHasHelpers = 1 << 25, kGlobal = 1 << 28;
  struct Descriptor {
    unsigned long reserved, size;
    void (*copy)(Block* to, Block* from);
    void (*dispose)(Block*);
  };

  void* isa;
  int flags, references;
  void* invoke;
  const Descriptor* descriptor;
};

}  // namespace

extern "C" {
void *_objc_empty_cache, *_NSConcreteStackBlock, *_NSConcreteGlobalBlock;
}

namespace {

thread_local std::vector<Object*> autoreleased;
thread_local int open_pools = 0;

void* own_method(const Class* owner, Selector selector) {
  if (!owner->data->method_list) return nullptr;
  for (const Method& method : owner->data->method_list->methods()) {
    if (std::strcmp(method.selector, selector) == 0) return method.implementation;
  }
  return nullptr;
}

void* find_method(const Class* receiver, Selector selector) {
  struct Entry {
    const Class* receiver;
    Selector selector;
    void* implementation;
  };
  thread_local std::array<Entry, 509> cache;
  const auto key =
      reinterpret_cast<uintptr_t>(receiver) * 31 + reinterpret_cast<uintptr_t>(selector);
  Entry& entry = cache[key % cache.size()];
  if (entry.receiver == receiver && entry.selector == selector) return entry.implementation;

  for (const Class* owner = receiver; owner; owner = owner->superclass) {
    if (void* implementation = own_method(owner, selector)) {
      entry = {receiver, selector, implementation};
      return implementation;
    }
  }
  misuse(std::string(receiver->data->name) + " does not respond to " + selector);
}

void call(void* implementation, Object* object, Selector selector) {
  if (implementation)
    reinterpret_cast<void (*)(Object*, Selector)>(implementation)(object, selector);
}

Object* send(Object* object, Selector selector) {
  void* implementation = find_method(object->isa, selector);
  return reinterpret_cast<Object* (*)(Object*, Selector)>(implementation)(object, selector);
}

void construct(Object* object, const Class* owner) {
  if (const Class* base = owner->superclass) {
    require(base->data->instance_size <= owner->data->first_variable,
            "a base class has variables that its interface hides, and this runtime moves none");
    construct(object, base);
  }
  call(own_method(owner, ".cxx_construct"), object, ".cxx_construct");
}

Header* header_of(Object* object) { return reinterpret_cast<Header*>(object) - 1; }

void destroy(Object* object) {
  call(find_method(object->isa, "dealloc"), object, "dealloc");
  for (const Class* owner = object->isa; owner; owner = owner->superclass) {
    call(own_method(owner, ".cxx_destruct"), object, ".cxx_destruct");
  }
  std::free(header_of(object));
  --counts.live_objects;
}

Block* as_block(Object* object) {
  const void* isa = object->isa;
  const bool block = isa == &_NSConcreteStackBlock || isa == &_NSConcreteGlobalBlock;
  return block ? reinterpret_cast<Block*>(object) : nullptr;
}

bool is_class(const Object* object) { return object->isa->data->flags & ClassData::kMetaclass; }

void release_block(Block* block) {
  if (!(block->flags & Block::kOnHeap) || --std::atomic_ref(block->references) > 0) return;
  if (block->flags & Block::kHasHelpers) block->descriptor->dispose(block);
  std::free(block);
  --counts.live_objects;
}

}  // namespace

extern "C" {

// These three are called by message_send.S.
void* standin_method_for_driver(Object* object, Selector selector) {
  const bool is_metal = std::strncmp(object->isa->data->name, "NS", 2) != 0;
  if (is_metal && settings.calls_to_exception > 0 && --settings.calls_to_exception == 0) {
    if (settings.foreign_exception) throw 0;
    standin_raise(selector);
  }
  return find_method(object->isa, selector);
}

void* standin_method_of_object(Object* object, Selector selector) {
  return find_method(object->isa, selector);
}

void* standin_method_of_superclass(Class* current, Selector selector) {
  return find_method(current->superclass, selector);
}

void* standin_allocate(void* class_object) {
  auto* owner = static_cast<Class*>(class_object);
  auto* header = new (std::calloc(1, sizeof(Header) + owner->data->instance_size)) Header;
  auto* object = reinterpret_cast<Object*>(header + 1);
  object->isa = owner;
  construct(object, owner);
  ++counts.live_objects;
  return object;
}

bool standin_responds(void* object, const void* selector) {
  for (const Class* owner = static_cast<Object*>(object)->isa; owner; owner = owner->superclass) {
    if (own_method(owner, static_cast<Selector>(selector))) return true;
  }
  return false;
}

bool standin_is_kind_of(void* object, void* class_object) {
  for (const Class* owner = static_cast<Object*>(object)->isa; owner; owner = owner->superclass) {
    if (owner == class_object) return true;
  }
  return false;
}

Object* objc_alloc(Object* class_object) { return send(class_object, "alloc"); }

Object* objc_alloc_init(Object* class_object) { return send(objc_alloc(class_object), "init"); }

Object* objc_retain(Object* object) {
  if (!object) return object;
  if (Block* block = as_block(object)) {
    if (block->flags & Block::kOnHeap) ++std::atomic_ref(block->references);
  } else if (!is_class(object)) {
    ++header_of(object)->references;
  }
  return object;
}

void objc_release(Object* object) {
  if (!object) return;
  if (Block* block = as_block(object)) {
    release_block(block);
  } else if (!is_class(object) && --header_of(object)->references == 0) {
    destroy(object);
  }
}

Object* objc_retainBlock(Object* object) {
  Block* block = object ? as_block(object) : nullptr;
  if (!block || block->flags & (Block::kOnHeap | Block::kGlobal)) return objc_retain(object);
  auto* copy = static_cast<Block*>(std::malloc(block->descriptor->size));
  std::memcpy(copy, block, block->descriptor->size);
  copy->flags |= Block::kOnHeap;
  copy->references = 1;
  if (block->flags & Block::kHasHelpers) block->descriptor->copy(copy, block);
  ++counts.live_objects;
  return reinterpret_cast<Object*>(copy);
}

// Apple's runtime may skip the pool when ARC calls ARC. This one never does, so a missing pool
// shows.
Object* objc_autorelease(Object* object) {
  if (!object) return object;
  require(open_pools > 0, "an object was autoreleased on a thread with no pool, and leaks");
  autoreleased.push_back(object);
  return object;
}

void* objc_autoreleasePoolPush() {
  ++open_pools;
  return reinterpret_cast<void*>(autoreleased.size() + 1);
}

void objc_autoreleasePoolPop(void* pool) {
  while (autoreleased.size() >= reinterpret_cast<size_t>(pool)) {
    Object* object = autoreleased.back();
    autoreleased.pop_back();
    objc_release(object);
  }
  --open_pools;
}

void objc_storeStrong(Object** slot, Object* object) {
  Object* previous = *slot;
  *slot = objc_retain(object);
  objc_release(previous);
}

Object* objc_autoreleaseReturnValue(Object* object) { return objc_autorelease(object); }
Object* objc_retainAutoreleasedReturnValue(Object* object) { return objc_retain(object); }
Object* objc_unsafeClaimAutoreleasedReturnValue(Object* object) { return object; }
Object* objc_retainAutorelease(Object* object) { return objc_autorelease(objc_retain(object)); }
Object* objc_retainAutoreleaseReturnValue(Object* object) { return objc_retainAutorelease(object); }

void objc_enumerationMutation(Object*) { misuse("a collection changed while it was enumerated"); }

}  // extern "C"

}  // namespace standin
