// @throw and @catch. As on a Mac, an Objective-C exception is a C++ one whose value is the object.
#include <cxxabi.h>

#include <typeinfo>

#include "standin/metal/objc/runtime.h"

extern "C" void* objc_retain(void* object);
extern "C" void objc_release(void* object);

namespace standin {

// The layout of what clang emits for the class in a @catch, with objc_ehtype_vtable as its table.
class CaughtClass : public std::type_info {
 public:
  ~CaughtClass() override;
  bool __do_catch(const std::type_info* thrown, void** value, unsigned) const override;

 private:
  void* class_object_;
};
asm(".globl objc_ehtype_vtable\n.hidden objc_ehtype_vtable\n"
    ".set objc_ehtype_vtable, _ZTVN7standin11CaughtClassE");

namespace {

struct Thrown {
  explicit Thrown(void* thrown) : object(objc_retain(thrown)) {}
  Thrown(const Thrown& other) : Thrown(other.object) {}
  ~Thrown() { objc_release(object); }

  void* const object;
};

}  // namespace

CaughtClass::~CaughtClass() = default;

bool CaughtClass::__do_catch(const std::type_info* thrown, void** value, unsigned) const {
  return *thrown == typeid(Thrown) &&
         standin_is_kind_of(static_cast<Thrown*>(*value)->object, class_object_);
}

extern "C" {
[[noreturn]] void objc_exception_throw(void* object) { throw Thrown(object); }
void* objc_begin_catch(void* exception) {
  return static_cast<Thrown*>(abi::__cxa_begin_catch(exception))->object;
}
void objc_end_catch() { abi::__cxa_end_catch(); }
}

}  // namespace standin
