// Inclusive scans along the middle axis of (rows, length, columns). A line is cut into chunks,
// and `carries`, of shape (rows, chunks - 1, columns), holds the fold of all before each later one.
//
// The host defines Input, Value, Total and FOLD; PACKS and PACK_LANES for scan_tiles; and LANES
// for scan_lines.
#include "reduce/folds.metal"

typedef FOLD Fold;
typedef Fold::State State;
typedef Fold::Result Result;

struct Scan {
  Index first;
  Index rows, length, columns, chunks, chunk_size;
  Index first_result, result_row_stride;
  Index aligned;  // Whether each chunk of the input and of the results starts a pack.
};

inline State start(Input input) { return Fold::start(convert<Value>(input), 0); }

inline State carry_into(Index row, Index chunk, Index column, device const Total* carries,
                        constant Scan& scan) {
  if (chunk == 0) return Fold::identity();
  return Fold::start(carries[(row * (scan.chunks - 1) + chunk - 1) * scan.columns + column], 0);
}

// Each group scans a chunk of PACKS * GROUP_SIZE packs, for long lines with one column.
WHOLE_GROUP kernel void scan_tiles(device const Input* inputs, device const Total* carries,
                                   device Result* results, constant Scan& scan,
                                   uint group [[threadgroup_position_in_grid]],
                                   uint member [[thread_index_in_threadgroup]]) {
  threadgroup State totals[PADDED(PACKS * GROUP_SIZE)];
  threadgroup State runs[SCAN_RUNS + 1];
  // Backwards, because the pass that made the carries left the last chunks in the cache.
  const Index tile = scan.rows * scan.chunks - 1 - (scan.first + Index(group));
  const Index row = tile / scan.chunks, chunk = tile % scan.chunks;
  const Index begin = chunk * scan.chunk_size;
  const uint count = uint(min(scan.chunk_size, scan.length - begin));
  const bool whole = scan.aligned != 0 && count == PACKS * GROUP_SIZE * PACK_LANES;
  const Index source = row * scan.length + begin;
  const Index target = scan.first_result + row * scan.result_row_stride + begin;

  State states[PACKS][PACK_LANES];
  if (whole) {
    UNROLL for (uint p = 0; p < PACKS; ++p) {
      const Pack<Input, PACK_LANES> pack =
          load_pack<PACK_LANES>(inputs + (source + Index((p * GROUP_SIZE + member) * PACK_LANES)));
      UNROLL for (uint lane = 0; lane < PACK_LANES; ++lane) states[p][lane] =
          start(pack.items[lane]);
    }
  } else {
    UNROLL for (uint p = 0; p < PACKS; ++p) {
      UNROLL for (uint lane = 0; lane < PACK_LANES; ++lane) {
        const uint i = (p * GROUP_SIZE + member) * PACK_LANES + lane;
        const State state = start(inputs[source + Index(min(i, count - 1))]);
        states[p][lane] = i < count ? state : Fold::identity();
      }
    }
  }
  const State carry = carry_into(row, chunk, 0, carries, scan);
  UNROLL for (uint p = 0; p < PACKS; ++p) {
    UNROLL for (uint lane = 1; lane < PACK_LANES; ++lane) {
      states[p][lane] = Fold::combine(states[p][lane - 1], states[p][lane]);
    }
    totals[PADDED(p * GROUP_SIZE + member)] = states[p][PACK_LANES - 1];
  }
  scan_group<Fold, PACKS * GROUP_SIZE>(totals, runs, member);

  UNROLL for (uint p = 0; p < PACKS; ++p) {
    const uint first = (p * GROUP_SIZE + member) * PACK_LANES;
    const State before = Fold::combine(carry, totals[PADDED(p * GROUP_SIZE + member)]);
    Pack<Result, PACK_LANES> pack;
    UNROLL for (uint lane = 0; lane < PACK_LANES; ++lane) {
      pack.items[lane] = Fold::finish(Fold::combine(before, states[p][lane]), 1.0f);
    }
    if (whole) {
      store_pack<PACK_LANES>(results + (target + Index(first)), pack);
    } else {
      UNROLL for (uint lane = 0; lane < PACK_LANES; ++lane) {
        if (first + lane < count) results[target + Index(first + lane)] = pack.items[lane];
      }
    }
  }
}

// Each thread scans a chunk of LANES neighbouring columns.
kernel void scan_lines(device const Input* inputs, device const Total* carries,
                       device Result* results, constant Scan& scan,
                       uint place [[thread_position_in_grid]]) {
  const Index columns = scan.columns, blocks = (columns + LANES - 1) / LANES;
  const Index number = scan.first + Index(place);
  const Index column = number % blocks * LANES, line = number / blocks;
  const Index row = line / scan.chunks, chunk = line % scan.chunks;
  const Index begin = chunk * scan.chunk_size;
  const Index count = min(scan.chunk_size, scan.length - begin);
  const Index source = (row * scan.length + begin) * columns + column;
  const Index target = scan.first_result + row * scan.result_row_stride + begin * columns + column;

#if LANES == 1
  // Each group of four adds to the running total once, which shortens the chain of dependencies.
  State total = carry_into(row, chunk, column, carries, scan);
  Index i = 0;
  for (; i + 4 <= count; i += 4) {
    State states[4];
    UNROLL for (int k = 0; k < 4; ++k) states[k] = start(inputs[source + (i + k) * columns]);
    UNROLL for (int k = 1; k < 4; ++k) states[k] = Fold::combine(states[k - 1], states[k]);
    UNROLL for (int k = 0; k < 4; ++k) {
      results[target + (i + k) * columns] = Fold::finish(Fold::combine(total, states[k]), 1.0f);
    }
    total = Fold::combine(total, states[3]);
  }
  NO_UNROLL for (; i < count; ++i) {
    total = Fold::combine(total, start(inputs[source + i * columns]));
    results[target + i * columns] = Fold::finish(total, 1.0f);
  }
#else
  const Index width = min(Index(LANES), columns - column);
  State totals[LANES];
  for (Index lane = 0; lane < width; ++lane) {
    totals[lane] = carry_into(row, chunk, column + lane, carries, scan);
  }
  for (Index i = 0; i < count; ++i) {
    for (Index lane = 0; lane < width; ++lane) {
      totals[lane] = Fold::combine(totals[lane], start(inputs[source + i * columns + lane]));
      results[target + i * columns + lane] = Fold::finish(totals[lane], 1.0f);
    }
  }
#endif
}
