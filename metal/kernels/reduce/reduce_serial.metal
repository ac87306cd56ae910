// A reduction for devices that want few threads. Each thread folds runs of neighbouring elements
// into an array of lanes, which the compiler vectorises.
#include "reduce/reduce_layout.metal"

#define SHORT_ROW 128  // An estimate.
#define FEW_LANES 32   // kFewestSerialLanes, in src/bindings/launches/passes.cpp.
#define RUN_START(k, T, step, source) const auto run##k = source + at.of[k];
#define RUN_STEP(k, T, step, source) \
  const Index gap##k = step == ANY_STEP ? pass.lane_steps[k] : step;
#define IS_SCATTERED(k, T, step, source) || step == ANY_STEP
#define ROW_ITEM(k, T, step, source) run##k[lane * gap##k + i * pass.reduced.strides[0][k]],
#define RUN_LANE(k, T, step, source) run##k[lane * gap##k],
#define RUN_AHEAD(k, T, step, source) const auto run##k = source + (origin.of[k] + i * gap##k);
// Folds `count` elements of the row, from element i on, each into its lane.
#define FOLD_ALONG_ROW(count)                                                             \
  {                                                                                       \
    EACH_OPERAND(RUN_AHEAD)                                                               \
    for (Index lane = 0; lane < (count); ++lane) {                                        \
      const Value value = convert<Value>(element(EACH_OPERAND(RUN_LANE) TABLES scalars)); \
      lanes[lane] = Fold::combine(lanes[lane], Fold::start(value, i + lane));             \
    }                                                                                     \
  }

kernel void reduce_serial(BUFFERS device State* partials, device Result* results,
                          constant Pass& pass, constant Scalars& scalars,
                          uint place [[thread_position_in_grid]]) {
  const bool columnwise = pass.columnwise != 0;
  const Index number = pass.first + Index(place);
  const Index part = number / pass.blocks, width = pass.width;
  const Index begin = part * pass.part_size, end = min(begin + pass.part_size, pass.reduced.size);
  Index output = number % pass.blocks, outputs = 1;
  if (columnwise) {
    const Index extent = pass.kept.extents[0], per_row = (extent + width - 1) / width;
    const Index along = output % per_row * width;
    outputs = min(width, extent - along);
    output = output / per_row * extent + along;
  }
  const Offsets origin = advance(start_of(pass), pass.kept, output);
  EACH_OPERAND(RUN_STEP)

  // Gathering a vector of lanes from short rows is slower than taking each row in turn, and the
  // order of folding is the same.
  if ((false EACH_OPERAND(IS_SCATTERED)) && columnwise && pass.merging == 0 &&
      pass.reduced.rank == 1 && pass.reduced.size <= SHORT_ROW) {
    const Offsets at = origin;
    EACH_OPERAND(RUN_START)
    NO_UNROLL for (Index lane = 0; lane < outputs; ++lane) {
      State state = Fold::identity();
      _Pragma("clang loop vectorize(disable)") for (Index i = begin; i < end; ++i) {
        const Value value = convert<Value>(element(EACH_OPERAND(ROW_ITEM) TABLES scalars));
        state = Fold::combine(state, Fold::start(value, i));
      }
      deliver(state, origin.of[TARGET] + lane * pass.lane_steps[TARGET], part, partials, results,
              pass);
    }
    return;
  }

  // A row of a few hundred elements would spend most of its time in setting up the loops below.
  // These fold in the same order, with constant counts. A larger State is slow to compile so.
  if (!(false EACH_OPERAND(IS_SCATTERED)) && sizeof(State) == sizeof(Value) && !columnwise &&
      pass.merging == 0 && pass.reduced.rank == 1 && width == FEW_LANES) {
    State lanes[FEW_LANES];
    for (int lane = 0; lane < FEW_LANES; ++lane) lanes[lane] = Fold::identity();
    Index i = begin;
    NO_UNROLL for (; end - i >= FEW_LANES; i += FEW_LANES) FOLD_ALONG_ROW(FEW_LANES);
    if (i < end) FOLD_ALONG_ROW(end - i);
    UNROLL for (int active = FEW_LANES / 2; active > 0; active /= 2) {
      for (int lane = 0; lane < active; ++lane) {
        lanes[lane] = Fold::combine(lanes[lane], lanes[lane + active]);
      }
    }
    deliver(lanes[0], origin.of[TARGET], part, partials, results, pass);
    return;
  }

  State lanes[LANES];
  for (Index lane = 0; lane < width; ++lane) lanes[lane] = Fold::identity();
  const Index row = pass.reduced.extents[0];
  Index row_end = end > begin ? (begin / row + 1) * row : 0;
  // An element's lane follows from its place alone, and not from where rows begin. So the order of
  // folding is the same whether an operand is stored, or computed from others with shorter rows.
  for (Index i = begin; i < end;) {
    const Index skipped = columnwise ? 0 : (i - begin) & (width - 1);
    thread State* open = lanes + skipped;
    const Offsets at = advance(origin, pass.reduced, i);
    const Index count = columnwise ? outputs : min(width - skipped, min(row_end, end) - i);
    if (pass.merging != 0) {
      device const State* run = partials + at.of[0];
      for (Index lane = 0; lane < count; ++lane) open[lane] = Fold::combine(open[lane], run[lane]);
    } else {
      EACH_OPERAND(RUN_START)
      const Index along = columnwise ? 0 : 1;
      for (Index lane = 0; lane < count; ++lane) {
        const Value value = convert<Value>(element(EACH_OPERAND(RUN_LANE) TABLES scalars));
        open[lane] = Fold::combine(open[lane], Fold::start(value, i + lane * along));
      }
    }
    i += columnwise ? 1 : count;
    if (i == row_end) row_end += row;
  }

  for (Index active = columnwise ? 0 : width / 2; active > 0; active /= 2) {
    for (Index lane = 0; lane < active; ++lane) {
      lanes[lane] = Fold::combine(lanes[lane], lanes[lane + active]);
    }
  }
  for (Index lane = 0; lane < outputs; ++lane) {
    const Index target = origin.of[TARGET] + lane * pass.lane_steps[TARGET];
    deliver(lanes[lane], target, part, partials, results, pass);
  }
}
