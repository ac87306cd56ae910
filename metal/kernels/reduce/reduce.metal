// A reduction for GPUs. `width` threads share each output. Each thread loads packs of LANES
// elements, LOADS_IN_FLIGHT at a time, so the layout's innermost axis counts packs.
#include "reduce/reduce_layout.metal"

template <typename T>
inline Pack<T, LANES> load_run(device const T* first) {
  return load_pack<LANES>(first);
}

template <typename T>
inline Pack<T, LANES> load_run(Counter<T> first) {
  Pack<T, LANES> pack;
  UNROLL for (int lane = 0; lane < LANES; ++lane) pack.items[lane] = first[lane];
  return pack;
}

template <int STEP, typename T, typename Source>
inline Pack<T, LANES> load_lanes(Source source, Index first, Index step) {
  if (STEP == 1) return load_run(source + first);
  Pack<T, LANES> pack;
  UNROLL for (int lane = 0; lane < LANES; ++lane) {
    pack.items[lane] = source[STEP == 0 ? first : first + lane * step];
  }
  return pack;
}

// Folding the loads together first shortens each lane's chain of additions, and so its error.
inline State fold_loads(State lane, thread const State* loaded, thread const Index* places,
                        Index end) {
  State batch = loaded[0];
  UNROLL for (int load = 1; load < LOADS_IN_FLIGHT; ++load) {
    batch = Fold::combine(batch, places[load] < end ? loaded[load] : Fold::identity());
  }
  return Fold::combine(lane, batch);
}

// Folds the states of the `width` threads that share an output, whose indices are `spacing` apart.
// The whole group calls it. The thread of rank 0 gets the answer.
inline State fold_as_tree(State state, threadgroup State* states, uint member, uint rank,
                          uint width, uint spacing) {
  for (uint active = width / 2; active > 0; active /= 2) {
    if (rank >= active && rank < 2 * active) states[member] = state;
    threadgroup_barrier(mem_flags::mem_threadgroup);
    if (rank < active) state = Fold::combine(state, states[member + active * spacing]);
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);
  return state;
}

#define DECLARE_PACKS(k, T, step, source) Pack<T, LANES> packs##k[LOADS_IN_FLIGHT];
#define LOAD_PACK(k, T, step, source) \
  packs##k[load] = load_lanes<step, T>(source, at[load].of[k], pass.lane_steps[k]);
#define PACK_LANE(k, T, step, source) packs##k[load].items[lane],

WHOLE_GROUP kernel void reduce(BUFFERS device State* partials, device Result* results,
                               constant Pass& pass, constant Scalars& scalars,
                               uint group [[threadgroup_position_in_grid]],
                               uint member [[thread_index_in_threadgroup]]) {
  threadgroup State states[GROUP_SIZE];
  const bool columnwise = pass.columnwise != 0;
  const uint width = uint(pass.width), outputs = GROUP_SIZE / width;
  // Neighbouring threads read neighbouring memory.
  const uint rank = columnwise ? member / outputs : member % width;
  const Index number = pass.first + Index(group);
  const Index part = number / pass.blocks, block = number % pass.blocks;
  const Index output =
      block * Index(outputs) + Index(columnwise ? member % outputs : member / width);
  const bool exists = output < pass.kept.size;
  const Offsets origin = advance(start_of(pass), pass.kept, exists ? output : 0);
  const Index step = Index(width);
  const Index begin = part * pass.part_size + Index(rank);
  const Index end = exists ? min((part + 1) * pass.part_size, pass.reduced.size) : 0;

  State lanes[LANES];
  UNROLL for (int lane = 0; lane < LANES; ++lane) lanes[lane] = Fold::identity();
  // Past the end a thread repeats its first load, so that no load waits on a branch.
  NO_UNROLL for (Index first = begin; first < end; first += LOADS_IN_FLIGHT * step) {
    Index places[LOADS_IN_FLIGHT];
    Offsets at[LOADS_IN_FLIGHT];
    UNROLL for (int load = 0; load < LOADS_IN_FLIGHT; ++load) {
      places[load] = first + load * step;
      at[load] = advance(origin, pass.reduced, places[load] < end ? places[load] : first);
    }
    State loaded[LOADS_IN_FLIGHT];
    if (pass.merging != 0) {
      UNROLL for (int lane = 0; lane < LANES; ++lane) {
        if (lane > 0 && !columnwise) continue;
        UNROLL for (int load = 0; load < LOADS_IN_FLIGHT; ++load) {
          loaded[load] = partials[at[load].of[0] + lane];
        }
        lanes[lane] = fold_loads(lanes[lane], loaded, places, end);
      }
    } else {
      EACH_OPERAND(DECLARE_PACKS);
      UNROLL for (int load = 0; load < LOADS_IN_FLIGHT; ++load) { EACH_OPERAND(LOAD_PACK); }
      UNROLL for (int lane = 0; lane < LANES; ++lane) {
        UNROLL for (int load = 0; load < LOADS_IN_FLIGHT; ++load) {
          const Value value = convert<Value>(element(EACH_OPERAND(PACK_LANE) TABLES scalars));
          loaded[load] =
              Fold::start(value, columnwise ? places[load] : places[load] * LANES + lane);
        }
        lanes[lane] = fold_loads(lanes[lane], loaded, places, end);
      }
    }
  }

  if (!columnwise) {
    UNROLL for (int lane = 1; lane < LANES; ++lane) lanes[0] = Fold::combine(lanes[0], lanes[lane]);
  }
  for (int lane = 0; lane < (columnwise ? LANES : 1); ++lane) {
    const State state =
        fold_as_tree(lanes[0], states, member, rank, width, columnwise ? outputs : 1);
    if (exists && rank == 0) {
      const Index target = origin.of[TARGET] + lane * pass.lane_steps[TARGET];
      deliver(state, target, part, partials, results, pass);
    }
    // Shifting down keeps every index constant, and so the lanes in registers.
    UNROLL for (int next = 1; next < LANES; ++next) lanes[next - 1] = lanes[next];
  }
}
