// Counting into bins, for devices that want few threads. Each thread counts one run in its own row
// of `tables`, which has a spare bin for the elements that belong to none. The host defines
// COPIES, the number of times that a row holds each bin.
#include "histogram/bins.metal"

// Elements whose bins are found together. An estimate: enough to vectorise, in 1 KiB of stack.
#define BATCH 256

#if WEIGHTS == NO_WEIGHTS
typedef uint Cell;
inline uint2 total_of(Cell cell) { return uint2(cell, 0); }
#define ADD(cell, i) ++cell
#elif WEIGHTS == INTEGER_WEIGHTS
typedef uint2 Cell;
inline uint2 total_of(Cell cell) { return cell; }
#define ADD(cell, i) cell = add_totals(cell, AMOUNT(i))
#else
struct Cell {
  float sum, errors;
};
inline uint2 total_of(Cell cell) {
  return uint2(as_type<uint>(cell.sum), as_type<uint>(cell.errors));
}

// add_totals, with one comparison for both of its rare cases: large errors, and no finite sum.
inline void add_weight(device Cell& cell, uint weight) {
  const float amount = as_type<float>(weight), sum = cell.sum + amount;
  const float errors = cell.errors + rounding_error(cell.sum, amount);
  if (fabs(errors) * LARGE_ERROR_RATIO <= fabs(sum)) {
    cell.sum = sum;
    cell.errors = errors;
  } else {
    const uint2 total = add_totals(total_of(cell), uint2(weight, 0));
    cell = Cell{as_type<float>(total.x), as_type<float>(total.y)};
  }
}
#define ADD(cell, i) add_weight(cell, weights[i])
#endif

static_assert(sizeof(Cell) == 4 * CELL_WORDS, "the host sizes `tables` by CELL_WORDS");

kernel void histogram_serial(device const Input* inputs,
                             THRESHOLDS_PARAMETER WEIGHTS_PARAMETER device atomic_uint* totals,
                             device Cell* tables, constant Binning& binning,
                             uint place [[thread_position_in_grid]],
                             uint threads [[threads_per_grid]]) {
  const Index bins = binning.bins, cells = (bins + 1) * COPIES;
  const Index run = (binning.size + Index(threads) - 1) / Index(threads);
  const Index end = min(Index(place + 1) * run, binning.size);
  device Cell* table = tables + Index(place) * cells;
  for (Index cell = 0; cell < cells; ++cell) table[cell] = Cell{};
#if THRESHOLDS
  const Locator<Input> locator = make_locator(thresholds, binning);
#endif

  for (Index first = Index(place) * run; first < end; first += BATCH) {
    const Index count = min(Index(BATCH), end - first);
    device const Input* batch = inputs + first;
#if THRESHOLDS
    // The guesses get a loop of their own, which vectorises, and seldom need a search.
    int numbers[BATCH];
    int doubt = 0;
    for (Index i = 0; i < count; ++i) {
      numbers[i] = guess_bin(batch[i], locator);
      doubt |= numbers[i];
    }
    NO_UNROLL for (Index i = 0; doubt < 0 && i < count; ++i) {
      if (numbers[i] == UNSURE) numbers[i] = search_bin(batch[i], locator);
    }
#else
    device const Input* numbers = batch;
#endif
    Index i = 0;
    for (; i + COPIES <= count; i += COPIES) {
      UNROLL for (Index copy = 0; copy < COPIES; ++copy) {
        ADD(table[Index(numbers[i + copy]) * COPIES + copy], first + i + copy);
      }
    }
    NO_UNROLL for (; i < count; ++i) ADD(table[Index(numbers[i]) * COPIES], first + i);
  }

  for (Index bin = 0; bin < bins; ++bin) {
    uint2 total = uint2(0, 0);
    for (Index copy = 0; copy < COPIES; ++copy) {
      total = add_totals(total, total_of(table[bin * COPIES + copy]));
    }
    add_atomically(totals + 2 * bin, total);
  }
}
