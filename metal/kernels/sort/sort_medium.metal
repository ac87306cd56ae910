// A stable sort of rows that fit in a tile, in one launch. A group takes as many whole rows as fit.
// It sorts their elements together in turns: by each 16 bits of the key, from the lowest, and last
// by row.
#include "sort/tiles.metal"

struct Rows {
  Index first;
  Index size, length;
  Index rows_per_tile;
  Index flip;  // -1 to sort in descending order.
  Index wants_positions;
};

#define TURNS ((WORDS * WORD_BITS + 15) / 16 + 1)

// Room for three groups limits the registers, which made it a sixth faster on an H100.
#define THREE_GROUPS [[max_total_threads_per_threadgroup(3 * GROUP_SIZE)]]

THREE_GROUPS kernel void sort_medium(device const Bits* inputs, device Bits* sorted,
                                     device Position* positions, constant Rows& rows,
                                     uint position [[threadgroup_position_in_grid]],
                                     uint member [[thread_index_in_threadgroup]]) {
  threadgroup Workspace space;
  threadgroup uint* tags = space.tags;
  threadgroup atomic_uint varying[TURNS];
  const uint length = uint(rows.length);
  const Index span = rows.rows_per_tile * rows.length,
              start = (rows.first + Index(position)) * span;
  const uint count = uint(min(span, rows.size - start));

  // The places past the end have the greatest key, and so stay last.
  NO_UNROLL for (uint i = member; i < TILE; i += GROUP_SIZE) tags[i] = ~PLACE_MASK | i;
  if (member < TURNS) set_to(varying[member], 0u);
  threadgroup_barrier(mem_flags::mem_threadgroup);

  const Key first_key = key_of(inputs[start]);
  NO_UNROLL for (uint turn = 0; turn < TURNS; ++turn) {
    // Bits that are the same in every key need no pass. Small integers have many.
    uint differences = 0;
    if (turn < TURNS - 1) {
      const uint first = bits_from(first_key, 16 * turn);
      UNROLL_SOME for (uint i = member; i < count; i += GROUP_SIZE) {
        const uint place = tags[i] & PLACE_MASK;
        const uint bits = bits_from(key_of(inputs[start + Index(place)]), 16 * turn);
        differences |= bits ^ first;
        tags[i] = (bits ^ uint(rows.flip)) << DIGIT_SHIFT | place;
      }
    } else {
      UNROLL_SOME for (uint i = member; i < count; i += GROUP_SIZE) {
        const uint place = tags[i] & PLACE_MASK, row = place / length;
        differences |= row;
        tags[i] = row << DIGIT_SHIFT | place;
      }
    }
    set_bits(varying[turn], differences);
    threadgroup_barrier(mem_flags::mem_threadgroup);
    differences = value_of(varying[turn]);
    NO_UNROLL for (uint bit = 0; bit < 16; bit += 4) {
      if (((differences >> bit) & 15) == 0) continue;
      sort_tags(space, DIGIT_SHIFT + bit, member);
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
  }

  if (rows.wants_positions != 0) {
    UNROLL_SOME for (uint i = member; i < count; i += GROUP_SIZE) {
      positions[start + Index(i)] = to_position((tags[i] & PLACE_MASK) % length);
    }
  } else {
    UNROLL_SOME for (uint i = member; i < count; i += GROUP_SIZE) {
      sorted[start + Index(i)] = inputs[start + Index(tags[i] & PLACE_MASK)];
    }
  }
}
