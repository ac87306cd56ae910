// Solves each system of a stack, or if the host defines INVERTS as 1, inverts each matrix. A thread
// substitutes for WIDTH columns at a time. A singular matrix sets `failed`, and gives NaN.
#include "linalg/elimination.metal"

#define EACH_COLUMN(w) for (int w = 0; w < WIDTH; ++w)

WHOLE_GROUP kernel void solve_stack(device const Element* matrices,
#if !INVERTS
                                    device const Element* right,
#endif
                                    device Element* results, device atomic_uint* failed,
                                    constant Stack& stack,
                                    uint group [[threadgroup_position_in_grid]],
                                    uint member [[thread_index_in_threadgroup]]) {
  SHARED_ARRAY(Number, a, SIDE * PITCH);
  SHARED_ARRAY(int, order, SIDE);
  const int lane = int(member % LANES);
  const Task task = task_of(stack, group, member);
  load_matrix(matrices, stack.left, task.matrix, a, lane);
  const bool is_singular = eliminate(a, order, lane).is_singular;
  if (!task.stores) return;
  if (is_singular) atomic_store_explicit(failed, 1u, memory_order_relaxed);

  const Index columns = INVERTS ? Index(SIDE) : stack.columns;
  const Index begin = INVERTS ? Index(0) : task.share * stack.share_width;
  const Index end = INVERTS ? Index(SIDE) : min(begin + stack.share_width, columns);
  for (Index column = begin + lane * WIDTH; column < end; column += LANES * WIDTH) {
    Number x[SIDE][WIDTH];
    STEPS for (int i = 0; i < SIDE; ++i) {
      Number rest[WIDTH];
#if INVERTS
      EACH_COLUMN(w) rest[w] = number(order[i] == column + w ? 1.0f : 0.0f);
#else
      EACH_COLUMN(w) {
        rest[w] = element_at(right, stack.right, task.matrix, order[i], min(column + w, end - 1));
      }
#endif
      STEPS for (int k = 0; k < i; ++k) {
        EACH_COLUMN(w) rest[w] = rest[w] - a[i * PITCH + k] * x[k][w];
      }
      EACH_COLUMN(w) x[i][w] = rest[w];
    }
    STEPS for (int i = SIDE - 1; i >= 0; --i) {
      Number rest[WIDTH];
      EACH_COLUMN(w) rest[w] = x[i][w];
      STEPS for (int k = SIDE - 1; k > i; --k) {
        EACH_COLUMN(w) rest[w] = rest[w] - a[i * PITCH + k] * x[k][w];
      }
      EACH_COLUMN(w) x[i][w] = rest[w] / a[i * PITCH + i];
      EACH_COLUMN(w) {
        if (column + w < end) {
          results[(task.matrix * SIDE + i) * columns + column + w] =
              rounded(is_singular ? number(NAN) : x[i][w]);
        }
      }
    }
  }
}
