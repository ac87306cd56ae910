// Where each value belongs in a sorted array.
//
// The host defines TIES. If the values, or the sorted elements, were rounded to the other's dtype
// (see _expressions/exact.py), `goes_after` has a flag for each of them. It says whether a value
// goes after an element that it equals after rounding.
#include "sort/order.metal"

#define BY_SIDE 0
#define BY_VALUE 1
#define BY_ELEMENT 2

struct Search {
  Index first;
  Index length;
  Index after_equals;
};

kernel void search_sorted(device const Bits* sorted, device const Bits* values,
#if TIES != BY_SIDE
                          device const bool_byte* goes_after,
#endif
                          device Position* positions, constant Search& search,
                          uint place [[thread_position_in_grid]]) {
  const uint i = uint(search.first) + place;
  const Key key = key_of(values[i]);
  Index low = 0, high = search.length;
  while (low < high) {
    const Index middle = low + (high - low) / 2;
    const Key other = key_of(sorted[middle]);
#if TIES == BY_SIDE
    const bool after_equals = search.after_equals != 0;
#else
    const bool after_equals = convert<bool>(TIES == BY_VALUE ? goes_after[i] : goes_after[middle]);
#endif
    if (after_equals ? !precedes(key, other) : precedes(other, key)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  positions[i] = to_position(low);
}
