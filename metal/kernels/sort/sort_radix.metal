// One pass of a stable radix sort of each row, by an 8-bit digit of the keys. After the kernels of
// radix_counts.metal, each group sorts a tile and moves it. The host defines POSITIONS.
#include "sort/radix_classes.metal"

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

// Stores a thread's share of the sorted tile. Only a row's last tile pays for the test.
template <typename T>
inline void store_items(device T* target, thread const T* items, thread const uint* sorted_tags,
                        threadgroup const uint* origins, Tile tile, uint member) {
  Index places[ITEMS];
  UNROLL for (uint item = 0; item < ITEMS; ++item) {
    const uint place = origins[sorted_tags[item] >> DIGIT_SHIFT] + item * GROUP_SIZE + member;
    places[item] = tile.row_start + Index(place);
  }
  if (tile.borrowed == 0) {
    UNROLL for (uint item = 0; item < ITEMS; ++item) target[places[item]] = items[item];
    return;
  }
  UNROLL for (uint item = 0; item < ITEMS; ++item) {
    if (item * GROUP_SIZE + member >= tile.borrowed) target[places[item]] = items[item];
  }
}

// What the threads find out about their tile.
#define HAS_ONE_DIGIT 1u
#define HAS_ALIASES 2u

WHOLE_GROUP kernel void scatter_digits(device const Bits* inputs, device const uint* counts,
                                       device const uint* carries,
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
  threadgroup Workspace space;
  threadgroup uint* tags = space.tags;
  threadgroup uint origins[DIGITS];
  threadgroup atomic_uint findings;
  if (member == 0) set_to(findings, 0u);
  threadgroup_barrier(mem_flags::mem_threadgroup);
  const uint group = uint(radix.first) + position;
  const Index row = Index(group / uint(radix.tiles));
  const Tile tile = tile_of(row, Index(group % uint(radix.tiles)), radix);
  Bits items[ITEMS];
  load_items(items, inputs, tile, member);
  const Digit digit = read_digit(member, row, tile, counts, carries, radix);
  uint found = digit.count == TILE ? HAS_ONE_DIGIT : 0;

#if !POSITIONS
  threadgroup atomic_uint* cursors = space.counters;
  const Index start = tile.row_start + tile.begin;
  const uint lowest = lower_bytes(inputs[start], radix);
  const uint classes = lower_bytes(inputs[start + (TILE - 1)], radix) - lowest + 1;
  const bool has_few_classes = (classes <= CLASSES) & (tile.borrowed == 0) & (radix.shift < 32);
  if (has_few_classes) {
    NO_UNROLL for (uint cursor = member; cursor < classes * DIGITS; cursor += DIGITS) {
      set_to(cursors[cursor], cursor == member ? digit.below : 0);
    }
    bool has_aliases = false;
    UNROLL for (uint item = 0; item < ITEMS; ++item) has_aliases |= is_alias(items[item]);
    if (has_aliases) found |= HAS_ALIASES;
  }
#endif
  origins[member] = digit.origin;
  if (found != 0) set_bits(findings, found);
  threadgroup_barrier(mem_flags::mem_threadgroup);
  found = value_of(findings);

#if !POSITIONS
  if (has_few_classes && found == 0) {
    uint ranks[ITEMS];
    rank_by_class(ranks, items, lowest, classes, cursors, radix, member);
    exchange(items, ranks, tags, member);
    UNROLL for (uint item = 0; item < ITEMS; ++item) {
      const uint place = origins[digit_of(items[item], radix)] + item * GROUP_SIZE + member;
      outputs[tile.row_start + Index(place)] = items[item];
    }
    return;
  }
#endif

  UNROLL for (uint item = 0; item < ITEMS; ++item) {
    const uint i = item * GROUP_SIZE + member;
    tags[i] = digit_of(items[item], radix) << DIGIT_SHIFT | i;
  }
  NO_UNROLL for (uint i = member; i < tile.borrowed; i += GROUP_SIZE) tags[i] = i;
  NO_UNROLL for (uint bit = (found & HAS_ONE_DIGIT) != 0 ? 8 : 0; bit < 8; bit += 4) {
    sort_tags(space, DIGIT_SHIFT + bit, member);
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
  if (!POSITIONS || radix.is_last == 0) {
    store_items(outputs, items, sorted_tags, origins, tile, member);
  }

#if POSITIONS
  if (radix.is_first != 0) {
    UNROLL for (uint item = 0; item < ITEMS; ++item) {
      words[item] = uint(tile.begin) + (sorted_tags[item] & PLACE_MASK);
    }
  } else {
    load_items(words, source_positions, tile, member);
    permute(words, sorted_tags, tags, member);
  }
  if (radix.is_last != 0) {
    Position wide[ITEMS];
    UNROLL for (uint item = 0; item < ITEMS; ++item) wide[item] = to_position(words[item]);
    store_items(reinterpret_cast<device Position*>(target_positions), wide, sorted_tags, origins,
                tile, member);
  } else {
    store_items(target_positions, words, sorted_tags, origins, tile, member);
  }
#endif
}
