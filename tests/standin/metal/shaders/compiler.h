// The stand-in's compiler is the portable front end, in one long-lived process: compiler.py.
#pragma once

#include <string>
#include <vector>

namespace standin {

// Requests and replies are lists of strings. Numbers travel as text.
using Fields = std::vector<std::string>;

class Reply {
 public:
  explicit Reply(Fields fields) : fields_(std::move(fields)) {}

  const std::string& text() { return fields_.at(position_++); }
  long number() { return std::stol(text()); }
  template <typename Enumeration>
  Enumeration choice() {
    return static_cast<Enumeration>(number());
  }

 private:
  Fields fields_;
  size_t position_ = 0;
};

// Throws numetal::CompileError with the compiler's log.
Reply ask_compiler(const Fields& request);

}  // namespace standin
