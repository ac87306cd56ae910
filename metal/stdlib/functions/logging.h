// Shader logging: each message is a line on standard output.
#pragma once

#include <numetal/primitives.h>

#include "../types/builtin.h"

namespace __numetal {

constexpr bool is_among(char character, const char* set) {
  while (*set && *set != character) ++set;
  return *set;
}

// Converts a Metal format to a C one, plus a newline: `%.1v2hlf` becomes `%.1f,%.1f`.
template <int Length>
struct c_format {
  explicit c_format(const char* format) {
#pragma nounroll
    while (*format) {
      if (*format == '%') {
        format = add_conversion(format);
      } else {
        text[size++] = *format++;
      }
    }
    text[size++] = '\n';
    text[size] = 0;
  }

  // A vector has at most four components, so the text grows at most fourfold.
  char text[4 * Length + 1];

 private:
  void add(const char* first, const char* last) {
#pragma nounroll
    while (first != last) text[size++] = *first++;
  }

  // Returns the end of the conversion.
  const char* add_conversion(const char* start) {
    const char* options_end = start + 1;
    while (is_among(*options_end, "-+ #.0123456789")) ++options_end;
    const bool is_vector = options_end[0] == 'v' && is_among(options_end[1], "234");
    const int count = is_vector ? options_end[1] - '0' : 1;
    const char* type = options_end + (is_vector ? 2 : 0);
    const char* end = type;
    while (is_among(*end, "hl")) ++end;
    // Only the size of a 64-bit integer matters: narrower values are promoted.
    if (*type != 'l') type = end;
    if (*end) ++end;
#pragma nounroll
    for (int i = 0; i < count; ++i) {
      if (i > 0) text[size++] = ',';
      add(start, options_end);
      add(type, end);
    }
    return end;
  }

  int size = 0;
};

// Prints the arguments, of which the first `Remaining` have yet to be split and promoted.
template <int Remaining, class Next, class... Rest>
void print_promoted(const char* format, Next next, Rest... rest) {
  if constexpr (Remaining == 0) {
    print(format, next, rest...);
  } else if constexpr (is_vector<Next>) {
    auto& [... x] = next.lanes;
    print_promoted<Remaining - 1 + sizeof...(x)>(format, x..., rest...);
  } else if constexpr (floating<Next>) {
    print_promoted<Remaining - 1>(format, rest..., double(float(next)));
  } else {
    print_promoted<Remaining - 1>(format, rest..., +next);
  }
}

}  // namespace __numetal

namespace metal {

struct os_log {
  constexpr os_log(const char* /* subsystem */, const char* /* category */) {}

#define NUMETAL_LOG_LEVEL(name)                                                           \
  template <int Length, class... Arguments>                                               \
  void name(const char (&format)[Length], Arguments... arguments) const {                 \
    const __numetal::c_format<Length> converted(format);                                  \
    __numetal::print_promoted<sizeof...(Arguments) + 1>(converted.text, arguments..., 0); \
  }

  NUMETAL_LOG_LEVEL(log)
  NUMETAL_LOG_LEVEL(log_debug)
  NUMETAL_LOG_LEVEL(log_info)
  NUMETAL_LOG_LEVEL(log_error)
  NUMETAL_LOG_LEVEL(log_fault)

#undef NUMETAL_LOG_LEVEL
};

constexpr os_log os_log_default("", "");

}  // namespace metal
