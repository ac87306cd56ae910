// Counting into bins, for GPUs. With PRIVATE_TABLE each group counts in threadgroup memory first.
// The host also defines PACK_BYTES and LOADS_IN_FLIGHT.
#include "histogram/bins.metal"

#define LANES int(PACK_BYTES / sizeof(Input))

#if THRESHOLDS
#define BIN_OF(x) uint(find_bin(x, locator))
#else
#define BIN_OF(x) convert<uint>(x)
#endif

// Without a private table, a thread totals consecutive elements of one bin, and adds them at once.
struct Streak {
  uint bin;
  uint2 total;
};

inline void add_to_bin(uint bin, uint2 amount, uint bins, uint copies, thread Streak& streak,
                       threadgroup atomic_uint* own_copy, device atomic_uint* totals) {
  if (THRESHOLDS && bin == bins) return;
  if (!PRIVATE_TABLE && bin == streak.bin) {
    streak.total = add_totals(streak.total, amount);
  } else if (!PRIVATE_TABLE) {
    add_atomically(totals + 2 * Index(streak.bin), streak.total);
    streak = Streak{bin, amount};
  } else if (WEIGHTS == NO_WEIGHTS) {
    atomic_fetch_add_explicit(own_copy + bin * copies, 1u, memory_order_relaxed);
  } else {
    add_atomically(own_copy + bin * copies * CELL_WORDS, amount);
  }
}

WHOLE_GROUP kernel void histogram(device const Input* inputs,
                                  THRESHOLDS_PARAMETER WEIGHTS_PARAMETER device atomic_uint* totals,
                                  constant Binning& binning, threadgroup atomic_uint* table,
                                  uint place [[thread_position_in_grid]],
                                  uint threads [[threads_per_grid]],
                                  uint member [[thread_index_in_threadgroup]]) {
  const uint bins = uint(binning.bins), copies = uint(binning.copies);
  threadgroup atomic_uint* own_copy = table + (member & (copies - 1)) * CELL_WORDS;
#if THRESHOLDS
  const Locator<Input> locator = make_locator(thresholds, binning);
#endif
  if (PRIVATE_TABLE) {
    for (uint word = member; word < bins * copies * CELL_WORDS; word += GROUP_SIZE) {
      atomic_store_explicit(table + word, 0u, memory_order_relaxed);
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
  }

  Streak streak = {0, uint2(0, 0)};
  // Whole rounds of packs, in which every thread has work; then the elements around them.
  const Index step = Index(threads), round = step * LOADS_IN_FLIGHT * LANES;
  const Index head = binning.head, packed = (binning.size - head) / round * round;
  for (Index first = head + Index(place) * LANES; first < head + packed; first += round) {
    Pack<Input, LANES> packs[LOADS_IN_FLIGHT];
    UNROLL for (int load = 0; load < LOADS_IN_FLIGHT; ++load) {
      packs[load] = load_pack<LANES>(inputs + (first + load * step * LANES));
    }
    UNROLL for (int load = 0; load < LOADS_IN_FLIGHT; ++load) {
      UNROLL for (int lane = 0; lane < LANES; ++lane) {
        add_to_bin(BIN_OF(packs[load].items[lane]), AMOUNT(first + load * step * LANES + lane),
                   bins, copies, streak, own_copy, totals);
      }
    }
  }
  for (Index rest = Index(place); rest < binning.size - packed; rest += step) {
    const Index i = rest < head ? rest : rest + packed;
    add_to_bin(BIN_OF(inputs[i]), AMOUNT(i), bins, copies, streak, own_copy, totals);
  }

  if (PRIVATE_TABLE) {
    threadgroup_barrier(mem_flags::mem_threadgroup);
    for (uint bin = member; bin < bins; bin += GROUP_SIZE) {
      uint2 total = uint2(0, 0);
      for (uint copy = 0; copy < copies; ++copy) {
        // Each thread starts at another copy, and so in another bank.
        threadgroup atomic_uint* cell =
            table + (bin * copies + ((copy + member) & (copies - 1))) * CELL_WORDS;
        const uint second =
            CELL_WORDS == 2 ? atomic_load_explicit(cell + 1, memory_order_relaxed) : 0;
        total = add_totals(total, uint2(atomic_load_explicit(cell, memory_order_relaxed), second));
      }
      add_atomically(totals + 2 * bin, total);
    }
  } else {
    add_atomically(totals + 2 * Index(streak.bin), streak.total);
  }
}
