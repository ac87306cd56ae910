// The counts that tell a pass of the radix sort where each tile's elements go.
//
// A row is cut into tiles, and a few tiles make a chunk. Every count here is for a digit d, of the
// digits that are at most d. count_digits writes `counts`, for each tile and those before it in its
// chunk, and each chunk's total. total_chunks turns those into `carries`, for the chunks before
// each. The host defines DIGITS and STRIP.
#include "sort/tiles.metal"

static_assert(DIGITS == 256, "DIGITS must be 256: a tile is sorted by the two halves of a byte");
static_assert(DIGITS == GROUP_SIZE, "GROUP_SIZE must give one thread to each digit");
static_assert(DIGITS % STRIP == 0, "STRIP must divide DIGITS");

struct Radix {
  Index first;
  Index length, tiles, chunks;  // Of a row.
  Index chunk_tiles;
  Index shift;  // Of the digit within the key.
  Index flip;   // -1 to sort in descending order.
  Index is_first, is_last;
};

// A row is at least a tile long. So that loads need no bounds, its last tile starts early, with
// `borrowed` elements of the one before. These are given the digit 0, and so stay first.
struct Tile {
  Index number, row_start, begin;  // `number` and `begin` count from the start of the row.
  uint borrowed;
};

inline Tile tile_of(Index row, Index number, constant Radix& radix) {
  const Index begin = min(number * TILE, radix.length - TILE);
  return Tile{number, row * radix.length, begin, uint(number * TILE - begin)};
}

inline uint digit_of(Bits bits, constant Radix& radix) {
  return (bits_from(key_of(bits), uint(radix.shift)) ^ uint(radix.flip)) % DIGITS;
}

template <typename T>
inline void load_items(thread T* items, device const T* source, Tile tile, uint member) {
  const Index start = tile.row_start + tile.begin + Index(member);
  UNROLL for (uint item = 0; item < ITEMS; ++item) {
    // Constant offsets from one pointer are the fastest, but see blocks.metal on single bytes.
    const Index offset = Index(item * GROUP_SIZE);
    items[item] = sizeof(T) > 1 ? (source + start)[offset] : source[start + offset];
  }
}

// Each group owns a chunk. `counts` has the shape (rows, tiles, DIGITS), and `carries` has
// (rows, chunks + 1, DIGITS).
WHOLE_GROUP kernel void count_digits(device const Bits* inputs, device uint* counts,
                                     device uint* carries, constant Radix& radix,
                                     uint position [[threadgroup_position_in_grid]],
                                     uint member [[thread_index_in_threadgroup]]) {
  threadgroup atomic_uint tallies[DIGITS];
  threadgroup uint before[PADDED(DIGITS)];
  threadgroup uint runs[SCAN_RUNS + 1];
  const uint group = uint(radix.first) + position;
  const Index row = Index(group / uint(radix.chunks)), chunk = Index(group % uint(radix.chunks));
  const Index end = min((chunk + 1) * radix.chunk_tiles, radix.tiles);
  set_to(tallies[member], 0);
  threadgroup_barrier(mem_flags::mem_threadgroup);
  uint total = 0;
  NO_UNROLL for (Index number = chunk * radix.chunk_tiles; number < end; ++number) {
    const Tile tile = tile_of(row, number, radix);
    Bits items[ITEMS];
    load_items(items, inputs, tile, member);
    UNROLL for (uint item = 0; item < ITEMS; ++item) {
      const bool is_own = item * GROUP_SIZE + member >= tile.borrowed;
      add_to(tallies[digit_of(items[item], radix) * uint(is_own)], 1);
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
    const uint count = value_of(tallies[member]);
    before[PADDED(member)] = count;
    scan_group<Counters, DIGITS>(before, runs, member);
    total = before[PADDED(member)] + count - tile.borrowed;
    counts[(row * radix.tiles + number) * DIGITS + Index(member)] = total;
  }
  device uint* carry = carries + (row * (radix.chunks + 1) + chunk) * DIGITS;
  if (chunk == 0) carry[member] = 0;
  carry[DIGITS + member] = total;
}

// A running total over a row's chunks, in place. Each group owns a STRIP of digits, and each thread
// one of them in a run of chunks.
WHOLE_GROUP kernel void total_chunks(device uint* carries, constant Radix& radix,
                                     uint position [[threadgroup_position_in_grid]],
                                     uint member [[thread_index_in_threadgroup]]) {
  threadgroup uint subtotals[GROUP_SIZE];
  const uint group = uint(radix.first) + position, strips = DIGITS / STRIP,
             runs = GROUP_SIZE / STRIP;
  const uint chunks = uint(radix.chunks), run = (chunks + runs - 1) / runs;
  const uint begin = min(member / STRIP * run, chunks), end = min(begin + run, chunks);
  const uint digit = group % strips * STRIP + member % STRIP;
  device uint* column = carries + (Index(group / strips) * (radix.chunks + 1) + 1) * DIGITS + digit;
  uint total = 0;
  UNROLL_SOME for (uint chunk = begin; chunk < end; ++chunk) total += column[chunk * DIGITS];
  subtotals[member] = total;
  threadgroup_barrier(mem_flags::mem_threadgroup);
  total = 0;
  for (uint other = member % STRIP; other < member; other += STRIP) total += subtotals[other];
  // The loads of a batch come before its stores, so that they wait together.
  const uint batch = 8;
  NO_UNROLL for (uint first = begin; first < end; first += batch) {
    uint counts[batch];
    UNROLL for (uint i = 0; i < batch; ++i) counts[i] = column[min(first + i, end - 1) * DIGITS];
    UNROLL for (uint i = 0; i < batch; ++i) {
      total += counts[i];
      if (first + i < end) column[(first + i) * DIGITS] = total;
    }
  }
}

// What the counts say of one digit in a tile.
struct Digit {
  uint below, count;  // Of the tile's own elements: those with a lower digit, and with this one.
  // An element's place in the row is this plus its rank in the sorted tile. The rank counts what
  // precedes it in its own tile, so this counts the rest: the digits up to its own in earlier
  // tiles, and the lower digits in later tiles.
  uint origin;
};

// With no branches, so that the loads wait together.
inline Digit read_digit(uint digit, Index row, Tile tile, device const uint* counts,
                        device const uint* carries, constant Radix& radix) {
  const Index chunk = Index(uint(tile.number) / uint(radix.chunk_tiles));
  const int has_lower = digit > 0, has_earlier = tile.number > chunk * radix.chunk_tiles;
  device const uint* own = counts + (row * radix.tiles + tile.number) * DIGITS + digit;
  device const uint* previous = own - DIGITS * has_earlier;
  device const uint* carry = carries + (row * (radix.chunks + 1) + chunk) * DIGITS + digit;
  const uint earlier = previous[0] * has_earlier;
  const uint below = (own[-has_lower] - previous[-has_lower] * has_earlier) * has_lower;
  const uint in_row = carry[(radix.chunks - chunk) * DIGITS - has_lower];
  const uint later_below = (in_row - carry[-has_lower] - own[-has_lower]) * has_lower;
  return Digit{below, own[0] - earlier - below, carry[0] + earlier + later_below - tile.borrowed};
}
