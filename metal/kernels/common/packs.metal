// Loads and stores of a Pack, whose first element is aligned to the whole of it.
#ifndef NUMETAL_PACKS_METAL
#define NUMETAL_PACKS_METAL

#include "common/types.metal"

template <typename T, int N, bool OF_BYTES = (sizeof(T) == 1 && N >= 2)>
struct PackMover {
  static Pack<T, N> load(device const T* first) {
    return *reinterpret_cast<device const Pack<T, N>*>(first);
  }
  static void store(device T* first, Pack<T, N> pack) {
    *reinterpret_cast<device Pack<T, N>*>(first) = pack;
  }
};

template <int BYTES>
struct PackWord {
  typedef uint Type;
};

template <>
struct PackWord<2> {
  typedef ushort Type;
};

// Bytes move as words. A compiler may split a struct of them into one access for each, at a second
// offset from the first, and Apple's has been reported to drop such an access.
template <typename T, int N>
struct PackMover<T, N, true> {
  typedef typename PackWord<N>::Type Word;
  typedef Pack<Word, N / int(sizeof(Word))> Words;

  static Pack<T, N> load(device const T* first) {
    const Words words = *reinterpret_cast<device const Words*>(first);
    Pack<T, N> pack;
    _Pragma("clang loop unroll(full)") for (int i = 0; i < N; ++i) {
      pack.items[i] = convert<T>(uchar(words.items[i / 4] >> (i % 4 * 8)));
    }
    return pack;
  }

  static void store(device T* first, Pack<T, N> pack) {
    Words words = {};
    _Pragma("clang loop unroll(full)") for (int i = 0; i < N; ++i) {
      words.items[i / 4] |= Word(uint(convert<uchar>(pack.items[i])) << (i % 4 * 8));
    }
    *reinterpret_cast<device Words*>(first) = words;
  }
};

template <int N, typename T>
inline Pack<T, N> load_pack(device const T* first) {
  return PackMover<T, N>::load(first);
}

template <int N, typename T>
inline void store_pack(device T* first, Pack<T, N> pack) {
  PackMover<T, N>::store(first, pack);
}

#endif
