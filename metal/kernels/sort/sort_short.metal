// A stable sort of short rows: each element counts those that belong before it.
#include "sort/order.metal"

struct Rows {
  Index first;
  Index length;
  Index descending, wants_positions;
};

kernel void sort_short(device const Bits* inputs, device Bits* sorted, device Position* positions,
                       constant Rows& rows, uint place [[thread_position_in_grid]]) {
  const Index number = rows.first + Index(place);
  const Index length = rows.length, own = number % length, row_start = number - own;
  const bool descending = rows.descending != 0;
  const Bits bits = inputs[number];
  const Key key = key_of(bits);
  Index rank = row_start;
  for (Index i = 0; i < length; ++i) {
    const Key other = key_of(inputs[row_start + i]);
    rank += (is_equal(other, key) ? i < own : precedes(other, key) != descending) ? 1 : 0;
  }
  if (rows.wants_positions != 0) {
    positions[rank] = to_position(own);
  } else {
    sorted[rank] = bits;
  }
}
