#pragma once

namespace numetal::bindings {

// While this is positive every call goes through Python, which the checker relies on.
inline int plan_suspensions = 0;

}  // namespace numetal::bindings
