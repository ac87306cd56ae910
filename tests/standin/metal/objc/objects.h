// Makes the Foundation objects that Metal hands out.
#pragma once

#import <Foundation/Foundation.h>

#include <map>
#include <string>

namespace standin {

NSString* make_string(const std::string& text);
NSError* make_error(NSInteger code, const std::string& description);
NSNumber* make_number(NSUInteger value);
NSDictionary* make_dictionary(NSArray* values);
NSDictionary* make_dictionary(const std::map<std::string, id>& entries);

// Embedded zero bytes included.
const std::string& bytes_of_string(NSString* string);
const std::string& bytes_of_data(dispatch_data_t data);

// Gives nil, for a method to return.
inline std::nullptr_t fail(NSError* __autoreleasing* error, NSInteger code,
                           const std::string& why) {
  if (error) *error = make_error(code, why);
  return nil;
}

}  // namespace standin
