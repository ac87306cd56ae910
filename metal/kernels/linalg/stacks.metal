// How a group shares out a stack of small matrices. It takes MATRICES of them, each SIDE by SIDE,
// and LANES threads work on each: SIDE on a GPU, with the matrix in threadgroup memory, and 1 on a
// CPU. The host defines those; PITCH, the distance between the rows of a working copy; and STEPS,
// which says whether the loops that it marks are unrolled.
#ifndef NUMETAL_STACKS_METAL
#define NUMETAL_STACKS_METAL

#include "common/blocks.metal"
#include "linalg/numbers.metal"

static_assert(MATRICES * LANES == GROUP_SIZE, "a group must have LANES threads for each matrix");
static_assert(LANES == 1 || LANES == SIDE,
              "a thread must take the whole matrix, or one line of it");

// SHARED_ARRAY declares an array for the lanes of one matrix. EACH_LINE is a loop over the rows or
// columns, from `begin` on, that fall to this lane.
#if LANES == 1
#define SHARED thread
#define SHARED_ARRAY(Type, name, count) Type name[count]
#define WAIT_FOR_LANES()
#define EACH_LINE(i, begin) for (int i = (begin); i < SIDE; ++i)
#else
#define SHARED threadgroup
#define SHARED_ARRAY(Type, name, count)               \
  threadgroup Type name##_of_all[MATRICES * (count)]; \
  threadgroup Type* name = name##_of_all + member / LANES * (count)
#define WAIT_FOR_LANES() threadgroup_barrier(mem_flags::mem_threadgroup)
#define EACH_LINE(i, begin) for (int i = lane; i >= (begin); i = -1)
#endif

struct Strides {
  Index start, matrix, row, column;
};

// A task is a matrix with one share of the columns of its right-hand side, if it has one.
struct Stack {
  Index first, tasks, shares, share_width, columns;
  Strides left, right;
};

// Threads past the last task repeat it, since they must reach each barrier, but store nothing.
struct Task {
  Index matrix, share;
  bool stores;
};

inline Task task_of(constant Stack& stack, uint group, uint member) {
  const Index place = (stack.first + Index(group)) * MATRICES + Index(member / LANES);
  const Index task = min(place, stack.tasks - 1);
  return Task{task / stack.shares, task % stack.shares, place == task};
}

inline Number element_at(device const Element* elements, constant Strides& strides, Index matrix,
                         Index row, Index column) {
  return widened(elements[strides.start + matrix * strides.matrix + row * strides.row +
                          column * strides.column]);
}

inline void load_matrix(device const Element* elements, constant Strides& strides, Index matrix,
                        SHARED Number* a, int lane) {
  for (int i = 0; i < SIDE; ++i) {
    EACH_LINE(j, 0) a[i * PITCH + j] = element_at(elements, strides, matrix, i, j);
  }
  WAIT_FOR_LANES();
}

#endif
