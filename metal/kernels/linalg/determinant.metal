// The determinant of each matrix of a stack. If the host defines AS_LOGARITHM as 1, its sign, and
// the logarithm of its magnitude.
#include "linalg/elimination.metal"

WHOLE_GROUP kernel void stack_determinants(device const Element* matrices, device Element* results,
#if AS_LOGARITHM
                                           device Part* logarithms,
#endif
                                           constant Stack& stack,
                                           uint group [[threadgroup_position_in_grid]],
                                           uint member [[thread_index_in_threadgroup]]) {
  SHARED_ARRAY(Number, a, SIDE * PITCH);
  SHARED_ARRAY(int, order, SIDE);
  const int lane = int(member % LANES);
  const Task task = task_of(stack, group, member);
  load_matrix(matrices, stack.left, task.matrix, a, lane);
  const Pivoting pivoting = eliminate(a, order, lane);
  if (!task.stores || lane != 0) return;

  // The pivots' exponents are added apart, so that their product stays in range.
  Number product = number(pivoting.is_odd ? -1.0f : 1.0f);
  int exponent = 0;
  for (int k = 0; k < SIDE; ++k) {
    const Number pivot = a[k * PITCH + k];
    int power = 0;
    if (isfinite(size_of(pivot))) frexp(size_of(pivot), power);
    product = product * times_power_of_two(pivot, -power);
    exponent += power;
  }
#if AS_LOGARITHM
  // A logarithm near zero would lose its digits as a sum of two terms.
  const int kept = abs(exponent) <= 64 ? exponent : 0;
  const Leading total = logarithm(times_power_of_two(modulus(product), kept)) +
                        Leading(exponent - kept) * Precision<Leading>::log_of_two();
  logarithms[task.matrix] = pivoting.is_singular ? Part(-INFINITY) : Part(total);
  const Number result = direction_of(product);
#else
  const Number result = times_power_of_two(product, exponent);
#endif
  results[task.matrix] = rounded(pivoting.is_singular ? number(0.0f) : result);
}
