// One pass of a stable radix sort of each row, by an 8-bit digit of the keys.
//
// Each group owns a tile of a row. count_digits writes counts[row][tile][d], how many of the tile's
// digits are at most d; the host takes their running total over the tiles; and scatter_digits sorts
// the tile and moves it. The host defines POSITIONS, DIGITS, and ITEMS, which is odd so that
// threads reading runs of a tile use different banks.
#include "reduce/folds.metal"
#include "sort/order.metal"

#define TILE (ITEMS * GROUP_SIZE)
static_assert(DIGITS == 256, "DIGITS must be 256: a tile is sorted by the two halves of a byte");
static_assert(DIGITS == GROUP_SIZE, "GROUP_SIZE must give one thread to each digit");
static_assert(TILE < 65536, "ITEMS must be small enough to count a tile in 16 bits");

typedef Sum<uint, uint> Counters;

struct Radix {
  Index first;
  Index length, tiles;  // Of a row.
  Index shift;          // Of the digit within the key.
  Index flip;           // DIGITS - 1 to sort in descending order.
  Index is_first, is_last;
};

struct Tile {
  Index number, row_start, begin;  // `number` and `begin` count from the start of the row.
  uint count;
};

inline Tile tile_of(uint group, constant Radix& radix) {
  const Index row = Index(group / uint(radix.tiles)), number = Index(group % uint(radix.tiles));
  const Index begin = number * TILE;
  return Tile{number, row * radix.length, begin, uint(min(Index(TILE), radix.length - begin))};
}

inline uint digit_of(Bits bits, constant Radix& radix) {
  const Key key = key_of(bits);
  // Chosen with constant indices, which keeps the key in registers.
  uint word = key.words[0];
  UNROLL for (int i = 1; i < WORDS; ++i) word = radix.shift >= 32 * i ? key.words[i] : word;
  return ((word >> (uint(radix.shift) % 32)) ^ uint(radix.flip)) % DIGITS;
}

// A thread's share of a tile, in which the last element stands in for those past the end.
template <typename T>
inline void load_items(thread T* items, device const T* source, Tile tile, uint member) {
  const Index start = tile.row_start + tile.begin;
  UNROLL for (uint item = 0; item < ITEMS; ++item) {
    items[item] = source[start + Index(min(item * GROUP_SIZE + member, tile.count - 1))];
  }
}

WHOLE_GROUP kernel void count_digits(device const Bits* inputs, device uint* counts,
                                     constant Radix& radix,
                                     uint position [[threadgroup_position_in_grid]],
                                     uint member [[thread_index_in_threadgroup]]) {
  threadgroup atomic_uint tally[DIGITS];
  threadgroup uint before[PADDED(DIGITS)];
  threadgroup uint runs[SCAN_RUNS + 1];
  const uint group = uint(radix.first) + position;
  const Tile tile = tile_of(group, radix);
  atomic_store_explicit(&tally[member], 0u, memory_order_relaxed);
  threadgroup_barrier(mem_flags::mem_threadgroup);
  Bits items[ITEMS];
  load_items(items, inputs, tile, member);
  UNROLL for (uint item = 0; item < ITEMS; ++item) {
    const uint digit =
        item * GROUP_SIZE + member < tile.count ? digit_of(items[item], radix) : DIGITS - 1;
    atomic_fetch_add_explicit(&tally[digit], 1u, memory_order_relaxed);
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);
  const uint count = atomic_load_explicit(&tally[member], memory_order_relaxed);
  before[PADDED(member)] = count;
  scan_group<Counters, DIGITS>(before, runs, member);
  counts[Index(group) * DIGITS + Index(member)] = min(before[PADDED(member)] + count, tile.count);
}

// A tile is sorted as tags: an element's digit in bits 16 to 23, and its place in the tile below.
#define DIGIT_SHIFT 16
#define PLACE_MASK 0xffffu
// Sixteen counters a thread, two to a word.
#define COUNTER_WORDS 8

// Sorts the tags, stably, by their four bits at `shift`. Each thread counts its own run of them,
// and a scan of all the counters, by value and then by thread, tells where each belongs.
inline void sort_tags(threadgroup uint* tags, threadgroup uint* counters, threadgroup uint* totals,
                      threadgroup uint* runs, uint shift, uint member) {
  const uint spacing = PADDED(GROUP_SIZE);
  threadgroup uint* own_counters = counters + PADDED(member);
  UNROLL for (uint word = 0; word < COUNTER_WORDS; ++word) own_counters[word * spacing] = 0;
  threadgroup_barrier(mem_flags::mem_threadgroup);
  // The top byte of a tag holds, for now, how many of its value came earlier in the run.
  uint own[ITEMS];
  UNROLL for (uint item = 0; item < ITEMS; ++item) own[item] = tags[member * ITEMS + item];
  UNROLL for (uint item = 0; item < ITEMS; ++item) {
    const uint value = own[item] >> shift, half_shift = (value & 8) * 2;
    const uint pair = own_counters[(value & 7) * spacing];
    own_counters[(value & 7) * spacing] = pair + (1u << half_shift);
    own[item] |= (pair >> half_shift) << 24;
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);

  threadgroup uint* share = counters + PADDED(member * COUNTER_WORDS);
  uint pairs[COUNTER_WORDS];
  uint before = 0;
  UNROLL for (uint word = 0; word < COUNTER_WORDS; ++word) {
    pairs[word] = before;
    before += share[word];
  }
  totals[PADDED(member)] = before;
  const uint all_pairs = scan_group<Counters, GROUP_SIZE>(totals, runs, member);
  // Values counted in high halves come after all those counted in low halves.
  before = totals[PADDED(member)] + (all_pairs << 16);
  UNROLL for (uint word = 0; word < COUNTER_WORDS; ++word) share[word] = before + pairs[word];
  threadgroup_barrier(mem_flags::mem_threadgroup);

  UNROLL for (uint item = 0; item < ITEMS; ++item) {
    const uint value = own[item] >> shift;
    const uint start = (own_counters[(value & 7) * spacing] >> ((value & 8) * 2)) & 0xffffu;
    tags[start + (own[item] >> 24)] = own[item] & 0xffffffu;
  }
}

// An element's place in the row is this plus its rank in the sorted tile. The rank counts what
// precedes it in its own tile, so this counts the rest: the digits up to its own in earlier tiles,
// and the lower digits in later tiles.
inline uint origin_of(uint digit, Tile tile, device const uint* totals, constant Radix& radix) {
  device const uint* own = totals + digit;
  const uint earlier = tile.number == 0 ? 0 : own[-DIGITS];
  if (digit == 0) return earlier;
  return earlier + own[(radix.tiles - 1 - tile.number) * DIGITS - 1] - own[-1];
}

// Replaces a word of each of a thread's items by that of the element its sorted tag names. Going
// through threadgroup memory keeps both reads and writes of device memory in runs.
inline void permute(thread uint* words, thread const uint* sorted_tags, threadgroup uint* staging,
                    uint member) {
  threadgroup_barrier(mem_flags::mem_threadgroup);
  UNROLL for (uint item = 0; item < ITEMS; ++item) staging[item * GROUP_SIZE + member] =
      words[item];
  threadgroup_barrier(mem_flags::mem_threadgroup);
  UNROLL for (uint item = 0; item < ITEMS; ++item) words[item] =
      staging[sorted_tags[item] & PLACE_MASK];
}

WHOLE_GROUP kernel void scatter_digits(device const Bits* inputs, device const uint* count_totals,
#if POSITIONS
                                       device const uint* source_positions,
#endif
                                       device Bits* outputs,
#if POSITIONS
                                       // The last pass writes two words for each, as an int64.
                                       device uint* target_positions,
#endif
                                       constant Radix& radix,
                                       uint position [[threadgroup_position_in_grid]],
                                       uint member [[thread_index_in_threadgroup]]) {
  threadgroup uint tags[TILE];
  threadgroup uint counters[PADDED(COUNTER_WORDS * GROUP_SIZE)];
  threadgroup uint totals[PADDED(GROUP_SIZE)];
  threadgroup uint runs[SCAN_RUNS + 1];
  threadgroup uint origins[DIGITS];
  const uint group = uint(radix.first) + position;
  const Tile tile = tile_of(group, radix);
  Bits items[ITEMS];
  load_items(items, inputs, tile, member);
  origins[member] = origin_of(member, tile, count_totals + Index(group) * DIGITS, radix);
  UNROLL for (uint item = 0; item < ITEMS; ++item) {
    const uint i = item * GROUP_SIZE + member;
    tags[i] = ((i < tile.count ? digit_of(items[item], radix) : DIGITS - 1) << DIGIT_SHIFT) | i;
  }
  NO_UNROLL for (uint bit = 0; bit < 8; bit += 4) {
    sort_tags(tags, counters, totals, runs, DIGIT_SHIFT + bit, member);
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);

  uint sorted_tags[ITEMS], words[ITEMS];
  UNROLL for (uint item = 0; item < ITEMS; ++item) sorted_tags[item] =
      tags[item * GROUP_SIZE + member];
  UNROLL for (uint word = 0; word < WORDS; ++word) {
    UNROLL for (uint item = 0; item < ITEMS; ++item) words[item] = items[item].items[word];
    permute(words, sorted_tags, tags, member);
    UNROLL for (uint item = 0; item < ITEMS; ++item) items[item].items[word] = Word(words[item]);
  }
  UNROLL for (uint item = 0; item < ITEMS; ++item) {
    const uint i = item * GROUP_SIZE + member;
    const uint place = origins[sorted_tags[item] >> DIGIT_SHIFT] + i;
    if (i < tile.count) outputs[tile.row_start + Index(place)] = items[item];
  }

#if POSITIONS
  if (radix.is_first != 0) {
    UNROLL for (uint item = 0; item < ITEMS; ++item) {
      words[item] = uint(tile.begin) + item * GROUP_SIZE + member;
    }
  } else {
    load_items(words, source_positions, tile, member);
  }
  permute(words, sorted_tags, tags, member);
  const Index width = radix.is_last != 0 ? 2 : 1;
  UNROLL for (uint item = 0; item < ITEMS; ++item) {
    const uint i = item * GROUP_SIZE + member;
    const uint place = origins[sorted_tags[item] >> DIGIT_SHIFT] + i;
    if (i >= tile.count) continue;
    device uint* target = target_positions + (tile.row_start + Index(place)) * width;
    target[0] = words[item];
    if (width == 2) target[1] = 0;
  }
#endif
}
