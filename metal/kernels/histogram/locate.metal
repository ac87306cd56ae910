// Finds an element's bin. Bin i holds thresholds[i] <= x < thresholds[i + 1], and the last one
// holds its upper threshold too. The number of bins stands for no bin.
#ifndef NUMETAL_LOCATE_METAL
#define NUMETAL_LOCATE_METAL

#include "common/types.metal"

#define UNSURE -1

template <typename T>
struct Locator {
  device const T* thresholds;
  int bins;
  // (x - origin) * scale is within `margin` of x's bin. With a scale of 0, all bins are searched.
  float origin, scale, margin;
};

// The bin, unless x is too near an edge to tell by arithmetic.
template <typename T>
inline int guess_bin(T x, Locator<T> locator) {
  const float unbounded = (convert<float>(x) - locator.origin) * locator.scale;
  const float top = float(locator.bins) + 0.5f;
  const float guess = unbounded > -locator.margin && unbounded < top ? unbounded : top;
  const float whole = floor(guess);
  const bool is_sure = fabs(guess - whole - 0.5f) < 0.5f - locator.margin;
  return is_sure ? int(whole) : UNSURE;
}

template <typename T>
inline int search_bin(T x, Locator<T> locator) {
  if (!(x >= locator.thresholds[0] && x <= locator.thresholds[locator.bins])) return locator.bins;
  const float guess =
      locator.scale > 0.0f ? (convert<float>(x) - locator.origin) * locator.scale : 0.0f;
  int first = clamp(int(guess - locator.margin), 0, locator.bins - 1);
  int last = min(int(guess + locator.margin), locator.bins - 1);
  _Pragma("clang loop unroll(disable)") while (first < last) {
    const int middle = last - (last - first) / 2;
    if (x >= locator.thresholds[middle]) {
      first = middle;
    } else {
      last = middle - 1;
    }
  }
  return first;
}

template <typename T>
inline int find_bin(T x, Locator<T> locator) {
  const int guess = guess_bin(x, locator);
  return guess != UNSURE ? guess : search_bin(x, locator);
}

// The same, as a step of an elementwise kernel.
template <typename T>
inline int find_bin(T x, device const T* thresholds, int bins, float origin, float scale,
                    float margin) {
  return find_bin(x, Locator<T>{thresholds, bins, origin, scale, margin});
}

#endif
