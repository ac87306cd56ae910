// What the stand-in's Foundation and its Objective-C runtime need from each other.
#pragma once

// A new instance of a class, zeroed and retained once.
extern "C" void* standin_allocate(void* class_object);
// Throws an NSException.
extern "C" [[noreturn]] void standin_raise(const char* reason);
extern "C" bool standin_responds(void* object, const void* selector);
extern "C" bool standin_is_kind_of(void* object, void* class_object);
