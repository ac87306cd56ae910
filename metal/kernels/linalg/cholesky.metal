// The Cholesky factor of each matrix of a stack, from its lower triangle. `stack.right` says where
// the results go. A matrix that is not positive definite sets `failed`.
#include "linalg/stacks.metal"

WHOLE_GROUP kernel void cholesky_stack(device const Element* matrices, device Element* results,
                                       device atomic_uint* failed, constant Stack& stack,
                                       uint group [[threadgroup_position_in_grid]],
                                       uint member [[thread_index_in_threadgroup]]) {
  SHARED_ARRAY(Number, a, SIDE * PITCH);
  const int lane = int(member % LANES);
  const Task task = task_of(stack, group, member);
  load_matrix(matrices, stack.left, task.matrix, a, lane);

  bool is_definite = true;
  STEPS for (int k = 0; k < SIDE; ++k) {
    EACH_LINE(i, k) {
      Number rest = a[i * PITCH + k];
      for (int j = 0; j < k; ++j) rest = rest - a[i * PITCH + j] * conjugate(a[k * PITCH + j]);
      a[i * PITCH + k] = rest;
    }
    WAIT_FOR_LANES();
    const Real square = real_part(a[k * PITCH + k]), root = root_of(square);
    is_definite = is_definite && !(leading(square) <= 0.0f);
    WAIT_FOR_LANES();
    EACH_LINE(i, k) a[i * PITCH + k] = i == k ? number_of(root) : a[i * PITCH + k] / root;
    WAIT_FOR_LANES();
  }

  if (!task.stores) return;
  if (!is_definite) atomic_store_explicit(failed, 1u, memory_order_relaxed);
  for (int i = 0; i < SIDE; ++i) {
    EACH_LINE(j, 0) {
      results[task.matrix * stack.right.matrix + i * stack.right.row + j * stack.right.column] =
          rounded(j <= i ? a[i * PITCH + j] : number(0.0f));
    }
  }
}
