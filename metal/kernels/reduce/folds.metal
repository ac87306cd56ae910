// The operations that reductions and scans fold with. Each turns a value and its position into a
// State, combines States in any grouping, and turns the last into a Result. Each is a template of
// the type that it totals in, T, that of its result, R, and any options. See _algorithms/folds.py.
#ifndef NUMETAL_FOLDS_METAL
#define NUMETAL_FOLDS_METAL

#include "common/blocks.metal"

template <typename T, typename R>
struct Sum {
  typedef T State;
  typedef R Result;
  static T identity() { return convert<T>(0); }
  template <typename V>
  static T start(V value, Index) {
    return convert<T>(value);
  }
  static T combine(T a, T b) { return a + b; }
  static R finish(T total, float) { return convert<R>(total); }
};

template <typename T, typename R>
struct Product {
  typedef T State;
  typedef R Result;
  static T identity() { return convert<T>(1); }
  template <typename V>
  static T start(V value, Index) {
    return convert<T>(value);
  }
  static T combine(T a, T b) { return multiplied(a, b); }
  static R finish(T total, float) { return convert<R>(total); }

  template <typename U>
  static U multiplied(U a, U b) {
    return a * b;
  }
  // Multiplying by the identity must change nothing, yet inf * (1 + 0i) is NaN.
  template <typename Real>
  static Complex<Real> multiplied(Complex<Real> a, Complex<Real> b) {
    if (a == identity()) return b;
    return b == identity() ? a : a * b;
  }
};

template <typename T, typename R>
struct Count {
  typedef Index State;
  typedef R Result;
  static Index identity() { return 0; }
  static Index start(bool_byte value, Index) { return convert<Index>(value); }
  static Index combine(Index a, Index b) { return a + b; }
  static R finish(Index count, float) { return to_position(count); }
};

template <typename R>
inline R scaled(R x, R factor) {
  return x * factor;
}

template <typename T, typename R>
inline R divided(T x, R divisor) {
  return convert<R>(x) / divisor;
}

template <typename R>
inline Complex<R> divided(Complex<R> z, R divisor) {
  return Complex<R>{z.re / divisor, z.im / divisor};
}

template <typename R>
inline R inner_product(R a, R b) {
  return a * b;
}

template <typename R>
inline R inner_product(Complex<R> a, Complex<R> b) {
  return a.re * b.re + a.im * b.im;
}

template <typename T, typename R>
struct Mean {
  typedef T State;
  typedef R Result;
  static T identity() { return convert<T>(0); }
  static T start(T value, Index) { return value; }
  static T combine(T a, T b) { return a + b; }
  template <typename Real>
  static R finish(T total, Real divisor) {
    return convert<R>(divided(total, divisor));
  }
};

// The variance, or its ROOT, in one pass, by Chan's rule for merging two sets' moments.
template <typename T, typename R, bool ROOT>
struct Spread {
  typedef decltype(inner_product(T(), T())) Real;
  struct State {
    T mean;
    Real count, squares;
  };
  typedef R Result;
  static State identity() { return State{convert<T>(0), 0.0f, 0.0f}; }
  static State start(T value, Index) {
    const T deviation = value - value;  // NaN for an infinity, as in NumPy.
    return State{value, 1.0f, inner_product(deviation, deviation)};
  }
  static State combine(State a, State b) {
    const Real count = a.count + b.count;
    const T gap = b.mean - a.mean, shift = scaled(gap, b.count / (count > 0.0f ? count : 1.0f));
    return State{a.mean + shift, count,
                 a.squares + b.squares + inner_product(shift, scaled(gap, a.count))};
  }
  static R finish(State state, Real divisor) {
    const Real variance = state.squares / divisor;
    return convert<R>(ROOT ? sqrt(variance) : variance);
  }
};

// soft_int64.metal overloads it.
template <typename T>
inline T last_integer(T, bool largest) {
  return largest ? numeric_limits<T>::max() : numeric_limits<T>::min();
}

template <typename T, bool IS_FLOAT = Precision<T>::is_float>
struct Order {
  static T last(bool largest) { return last_integer(convert<T>(0), largest); }
  static bool is_nan(T) { return false; }
  static T unless_nan(T value, T) { return value; }
};

template <typename R>
struct Order<R, true> {
  static R last(bool largest) { return largest ? INFINITY : -INFINITY; }
  static bool is_nan(R x) { return x != x; }
  static R unless_nan(R value, R other) { return other != other ? R(NAN) : value; }
};

template <typename R>
struct Order<Complex<R>, false> {
  static Complex<R> last(bool largest) {
    return Complex<R>{Order<R>::last(largest), Order<R>::last(largest)};
  }
  static bool is_nan(Complex<R> z) { return has_nan(z); }
  static Complex<R> unless_nan(Complex<R> value, Complex<R> other) {
    return has_nan(other) ? other : value;
  }
};

// The minimum or the maximum, or a NaN if there is one.
template <typename T, typename R, bool LARGEST>
struct Extreme {
  typedef T State;
  typedef R Result;
  static T identity() { return Order<T>::last(!LARGEST); }
  template <typename V>
  static T start(V value, Index) {
    return convert<T>(value);
  }
  static T combine(T a, T b) { return Order<T>::unless_nan((LARGEST ? b > a : b < a) ? b : a, b); }
  static R finish(T extreme, float) { return convert<R>(extreme); }
};

// Where the first NaN is, or else the first minimum or maximum.
template <typename T, typename R, bool LARGEST>
struct ExtremePosition {
  struct State {
    T value;
    Index position;
  };
  typedef R Result;
  static State identity() { return State{Order<T>::last(!LARGEST), numeric_limits<Index>::max()}; }
  template <typename V>
  static State start(V value, Index position) {
    return State{convert<T>(value), position};
  }
  static bool beats(T a, T b) { return !(LARGEST ? a <= b : a >= b) && !Order<T>::is_nan(b); }
  static State combine(State a, State b) {
    const bool second =
        beats(b.value, a.value) || (!beats(a.value, b.value) && b.position < a.position);
    return State{second ? b.value : a.value, second ? b.position : a.position};
  }
  static R finish(State state, float) { return to_position(state.position); }
};

// The twins below leave out each NaN, and give NaN if nothing else remains. Those that divide count
// their own elements, and ignore the divisor that they are given.
template <typename T, typename R, bool LARGEST>
struct NanExtreme {
  typedef T State;
  typedef R Result;
  static T identity() { return convert<T>(float(NAN)); }
  template <typename V>
  static T start(V value, Index) {
    return convert<T>(value);
  }
  static T combine(T a, T b) {
    const bool keeps_first = (LARGEST ? a >= b : a <= b) && !Order<T>::is_nan(a);
    return keeps_first || Order<T>::is_nan(b) ? a : b;
  }
  static R finish(T extreme, float) { return convert<R>(extreme); }
};

template <typename T, typename R>
struct NanMean {
  typedef decltype(inner_product(T(), T())) Real;
  struct State {
    T total;
    Real count;
  };
  typedef R Result;
  static State identity() { return State{convert<T>(0), 0.0f}; }
  static State start(T value, Index) {
    const bool is_nan = Order<T>::is_nan(value);
    return State{is_nan ? convert<T>(0) : value, is_nan ? 0.0f : 1.0f};
  }
  static State combine(State a, State b) { return State{a.total + b.total, a.count + b.count}; }
  static R finish(State state, Real) { return convert<R>(divided(state.total, state.count)); }
};

// If UNBIASED, it divides by one less than the count.
template <typename T, typename R, bool ROOT, bool UNBIASED>
struct NanSpread {
  typedef Spread<T, R, ROOT> Plain;
  typedef typename Plain::Real Real;
  typedef typename Plain::State State;
  typedef R Result;
  static State identity() { return Plain::identity(); }
  static State start(T value, Index position) {
    const bool is_nan = Order<T>::is_nan(value);
    State state = Plain::start(is_nan ? convert<T>(0) : value, position);
    state.count = is_nan ? 0.0f : 1.0f;
    return state;
  }
  static State combine(State a, State b) { return Plain::combine(a, b); }
  static R finish(State state, Real) {
    const Real divisor = state.count - (UNBIASED ? 1.0f : 0.0f);
    return Plain::finish(state, divisor > 0.0f ? divisor : Real(NAN));
  }
};

#endif
