// A reduction for GPUs. A team of threads shares each output; each thread loads packs of LANES
// elements, so the layout's innermost axis counts packs.
#include "reduce/reduce_layout.metal"

#define LOADS_IN_FLIGHT 4

template <int STEP, typename T>
inline Pack<T, LANES> load_lanes(device const T* first) {
  if (STEP == 1) return load_pack<LANES>(first);
  Pack<T, LANES> same;
  UNROLL for (int lane = 0; lane < LANES; ++lane) same.items[lane] = *first;
  return same;
}

// The loads are folded together first, which makes each lane's run that much shorter.
inline State fold_loads(State lane, thread const State* loaded, thread const Index* places,
                        Index end) {
  State batch = loaded[0];
  UNROLL for (int load = 1; load < LOADS_IN_FLIGHT; ++load) {
    batch = Fold::combine(batch, places[load] < end ? loaded[load] : Fold::identity());
  }
  return Fold::combine(lane, batch);
}

// The whole group calls it. The team's first member gets the answer.
inline State fold_team(State state, threadgroup State* states, uint member, uint rank, uint team,
                       uint spacing) {
  for (uint active = team / 2; active > 0; active /= 2) {
    if (rank >= active && rank < 2 * active) states[member] = state;
    threadgroup_barrier(mem_flags::mem_threadgroup);
    if (rank < active) state = Fold::combine(state, states[member + active * spacing]);
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);
  return state;
}

#define DECLARE_PACKS(k, T, step) Pack<T, LANES> packs##k[LOADS_IN_FLIGHT];
#define LOAD_PACK(k, T, step) packs##k[load] = load_lanes<step>(x##k + at[load].of[k]);
#define PACK_LANE(k, T, step) packs##k[load].items[lane],

WHOLE_GROUP kernel void reduce(EACH_OPERAND(OPERAND_PARAMETER) device State* partials,
                               device Result* results, constant Pass& pass,
                               constant Scalars& scalars,
                               uint group [[threadgroup_position_in_grid]],
                               uint member [[thread_index_in_threadgroup]]) {
  threadgroup State states[GROUP_SIZE];
  const bool across = pass.lanes_are_outputs != 0;
  const uint team = uint(pass.width), teams = GROUP_SIZE / team;
  // Neighbouring threads read neighbouring memory.
  const uint rank = across ? member / teams : member % team;
  const Index number = pass.first + Index(group);
  const Index part = number / pass.blocks, block = number % pass.blocks;
  const Index output = block * Index(teams) + Index(across ? member % teams : member / team);
  const bool exists = output < pass.kept.size;
  const Offsets origin = advance(start_of(pass), pass.kept, exists ? output : 0);
  const Index step = Index(team);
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
        if (lane > 0 && !across) continue;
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
          const Value value = convert<Value>(element(EACH_OPERAND(PACK_LANE) scalars));
          loaded[load] = Fold::start(value, across ? places[load] : places[load] * LANES + lane);
        }
        lanes[lane] = fold_loads(lanes[lane], loaded, places, end);
      }
    }
  }

  if (!across) {
    UNROLL for (int lane = 1; lane < LANES; ++lane) lanes[0] = Fold::combine(lanes[0], lanes[lane]);
  }
  for (int lane = 0; lane < (across ? LANES : 1); ++lane) {
    const State state = fold_team(lanes[0], states, member, rank, team, across ? teams : 1);
    if (exists && rank == 0) {
      const Index target = origin.of[TARGET] + lane * pass.lane_steps[TARGET];
      deliver(state, target, part, partials, results, pass);
    }
    // Shifting down keeps every index constant, and so the lanes in registers.
    UNROLL for (int next = 1; next < LANES; ++next) lanes[next - 1] = lanes[next];
  }
}
