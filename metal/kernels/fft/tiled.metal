// A pass in which each group transforms a tile of LINES lines of LENGTH points, with LANES threads
// for each line. It has a stage for each of RADICES. A thread keeps the points of its butterflies
// in registers, so threadgroup memory only carries them from one stage to the next.
//
// Neighbouring threads take neighbouring lines if READS_ACROSS, or WRITES_ACROSS for the last
// stage, and otherwise neighbouring points of one line. IS_FIRST says that `pass.done` is 1.
#include "fft/butterflies.metal"
#include "fft/pass.metal"

static_assert(LINES * LANES == GROUP_SIZE, "a group must have LANES threads for each line");

#define UNTANGLES (WRITES == EVEN_SPECTRUM)
// How many points lie side by side in the banks, if those are NVIDIA's 32 of four bytes.
#define BANKS uint(128 / sizeof(Point))

// The lines are interleaved where threads go across them. SHUFFLES permutes each row of the banks
// by its number, so that points a power of two apart fall in different ones. Padding would not fit.
inline uint slot(uint row, uint position) {
  const bool interleaves = READS_ACROSS + WRITES_ACROSS > 0;
  const uint plain = interleaves ? position * LINES + row : row * LENGTH + position;
  return SHUFFLES ? plain ^ (plain / BANKS % BANKS) : plain;
}

// A thread's share of the tile. Past the last line, it repeats that one and writes nothing.
struct Seat {
  uint row, lane;
  bool is_spare;
  Line line;
};

inline Seat seat_of(constant Pass& pass, uint group, uint member, bool across) {
  const uint row = across ? member % LINES : member / LANES;
  const Index wanted = (pass.first + Index(group)) * LINES + Index(row);
  const Index number = min(wanted, pass.lines - 1), slice = number / pass.inner;
  const Line line = line_at(pass, slice / pass.parts, slice % pass.parts, number % pass.inner,
                            IS_FIRST ? Index(1) : pass.done);
  return Seat{row, across ? member / LINES : member % LANES, wanted != number, line};
}

// Multiplies point r by the r-th power of its butterfly's root. A first pass has a table of those.
// For a later one that would be as large as the data, so it multiplies two of a few powers.
template <uint DONE, uint RADIX>
inline void twiddle(thread Point* points, device const Point* tables, constant Pass& pass,
                    Line line, uint phase) {
  if (IS_FIRST) {
    UNROLL for (uint r = 1; r < (DONE == 1 ? 1 : RADIX); ++r) {
      points[r] = points[r] * tables[pass.twiddles + Index(r * DONE - 1 + phase)];
    }
    return;
  }
  const Index step = pass.parts / pass.done * Index(LENGTH / (DONE * RADIX));
  const Index power = (line.phase + Index(phase) * pass.done) * step;
  Point roots[RADIX];
  UNROLL for (uint r = 1; r < RADIX; ++r) {
    roots[r] = r < 4 || r % 4 == 0 ? root(tables, pass.circle, power * Index(r))
                                   : roots[r - r % 4] * roots[r % 4];
    points[r] = points[r] * roots[r];
  }
}

// Joins the transforms of DONE points in each line, RADIX at a time.
template <uint DONE, uint RADIX>
inline void stage(device const Real* source, device const Point* tables, device Real* target,
                  constant Pass& pass, threadgroup Point* tile, Seat seat) {
  const uint BUTTERFLIES = LENGTH / RADIX, ROUNDS = (BUTTERFLIES + LANES - 1) / LANES;
  const bool reads_tile = DONE > 1, writes_tile = DONE * RADIX < LENGTH || UNTANGLES;
  const bool is_ragged = BUTTERFLIES % LANES != 0;

  Point points[ROUNDS][RADIX];
  UNROLL for (uint turn = 0; turn < ROUNDS; ++turn) {
    const uint wanted = turn * LANES + seat.lane;
    const uint butterfly = is_ragged ? min(wanted, BUTTERFLIES - 1) : wanted;
    UNROLL for (uint r = 0; r < RADIX; ++r) {
      const uint position = r * BUTTERFLIES + butterfly;
      if (reads_tile) {
        points[turn][r] = tile[slot(seat.row, position)];
      } else {
        points[turn][r] = read_point(source, tables, pass, seat.line,
                                     seat.line.part + Index(position) * pass.parts);
      }
    }
    twiddle<DONE, RADIX>(points[turn], tables, pass, seat.line, butterfly % DONE);
    Butterfly<RADIX>::transform(points[turn]);
  }

  if (reads_tile && writes_tile) threadgroup_barrier(mem_flags::mem_threadgroup);
  UNROLL for (uint turn = 0; turn < ROUNDS; ++turn) {
    const uint butterfly = turn * LANES + seat.lane, phase = butterfly % DONE;
    if ((is_ragged && butterfly >= BUTTERFLIES) || (!writes_tile && seat.is_spare)) continue;
    UNROLL for (uint r = 0; r < RADIX; ++r) {
      const uint position = (butterfly - phase) * RADIX + phase + r * DONE;
      if (writes_tile) {
        tile[slot(seat.row, position)] = points[turn][r];
      } else {
        write_point(target, tables, pass, seat.line,
                    seat.line.first_out + Index(position) * (IS_FIRST ? Index(1) : pass.done),
                    points[turn][r]);
      }
    }
  }
  if (writes_tile) threadgroup_barrier(mem_flags::mem_threadgroup);
}

template <uint DONE, uint... REST>
struct Stages {
  static void run(device const Real*, device const Point*, device Real*, constant Pass&,
                  threadgroup Point*, Seat, Seat) {}
};

template <uint DONE, uint RADIX, uint... REST>
struct Stages<DONE, RADIX, REST...> {
  static void run(device const Real* source, device const Point* tables, device Real* target,
                  constant Pass& pass, threadgroup Point* tile, Seat reader, Seat writer) {
    stage<DONE, RADIX>(source, tables, target, pass, tile,
                       DONE * RADIX == LENGTH ? writer : reader);
    Stages<DONE * RADIX, REST...>::run(source, tables, target, pass, tile, reader, writer);
  }
};

WHOLE_GROUP kernel void fft_tiled(device const Real* source, device const Point* tables,
                                  device Real* target, constant Pass& pass,
                                  uint group [[threadgroup_position_in_grid]],
                                  uint member [[thread_index_in_threadgroup]]) {
  threadgroup Point tile[(LINES * LENGTH + BANKS - 1) / BANKS * BANKS];
  const Seat reader = seat_of(pass, group, member, READS_ACROSS);
  const Seat writer = seat_of(pass, group, member, WRITES_ACROSS);
  Stages<1, RADICES>::run(source, tables, target, pass, tile, reader, writer);

  if (!UNTANGLES || writer.is_spare) return;
  UNROLL for (uint turn = 0; turn <= LENGTH / 2 / LANES; ++turn) {
    const uint k = turn * LANES + writer.lane;
    if (k > LENGTH / 2) break;
    untangle(target, tables, pass, writer.line, Index(k), tile[slot(writer.row, k)],
             tile[slot(writer.row, k == 0 ? 0 : LENGTH - k)]);
  }
}
