// The elements that a sort would put at a few ranks of each row of real numbers.
//
// Each target's key is found a byte at a time, from the highest. A pass tallies the next byte of
// the keys that begin as the target's does, and the target's rank tells which value of it is its
// own.
//
// A group owns a chunk of a row. If that is the whole row, one launch makes every pass. Otherwise a
// launch makes one, and adds its tallies to `totals`, from which the later launches repeat its
// choice. The last has one group for each row, and only chooses. The host defines TARGETS and
// ITEMS.
#include "sort/order.metal"
#include "sort/tallies.metal"

#define DIGITS 256
#define PASSES (WORDS * WORD_BITS / 8)
#define PARTS (GROUP_SIZE / TARGETS)  // The threads that total one target's tallies.
static_assert(PARTS * TARGETS == GROUP_SIZE, "TARGETS must divide GROUP_SIZE");
static_assert(DIGITS == GROUP_SIZE, "GROUP_SIZE must give one thread to each digit");

struct Selection {
  Index first;
  Index length, chunks, chunk_size;
  Index passes_made;
  Index targets;
  Index ranks[TARGETS];  // In ascending order.
};

// Unlike key_of, this can be undone: -0.0 precedes 0.0, and a NaN loses only its sign.
inline Key encode(Bits bits) {
  if (KIND != FLOATING) return key_of(bits);
  const uint low = WORDS == 2 ? bits.items[0] : 0, high = bits.items[WORDS - 1];
  const uint flip = ((high >= SIGN_BIT) & !is_nan_bits(low, high)) ? ALL_ONES : 0;
  Key key;
  set_part(key, 0, RealKey{low ^ flip, (high | SIGN_BIT) ^ flip});
  return key;
}

inline Bits decode(Key key) {
  const uint high = key.words[WORDS - 1];
  const uint flip = KIND == FLOATING && high < SIGN_BIT ? ALL_ONES : 0;
  const bool toggles_sign = KIND == SIGNED || (KIND == FLOATING && flip == 0);
  Bits bits;
  bits.items[0] = Word(key.words[0] ^ flip);
  bits.items[WORDS - 1] = Word(high ^ flip ^ (toggles_sign ? SIGN_BIT : 0));
  return bits;
}

// The key with zeros in place of its lowest `count` bits.
inline Key without_low_bits(Key key, uint count) {
  UNROLL for (uint word = 0; word < WORDS; ++word) {
    const uint cleared = max(count, 32 * word) - 32 * word;
    key.words[word] &= cleared < 32 ? ~0u << cleared : 0;
  }
  return key;
}

// Targets whose keys begin alike are neighbours, and share the tallies of the first of them.
inline bool shares_tallies(threadgroup const Key* prefixes, uint target) {
  return target > 0 && is_equal(prefixes[target], prefixes[target - 1]);
}

inline void tally_chunk(threadgroup atomic_uint* tallies, device const Bits* inputs, Index begin,
                        Index end, threadgroup const Key* prefixes, uint targets, uint shift,
                        uint member) {
  NO_UNROLL for (; begin < end; begin += ITEMS * GROUP_SIZE) {
    const uint count = uint(min(end - begin, Index(ITEMS * GROUP_SIZE)));
    Key keys[ITEMS];
    UNROLL for (uint item = 0; item < ITEMS; ++item) {
      keys[item] = encode(inputs[begin + Index(min(item * GROUP_SIZE + member, count - 1))]);
    }
    NO_UNROLL for (uint target = 0; target < targets; ++target) {
      if (shares_tallies(prefixes, target)) continue;
      const Key prefix = prefixes[target];
      UNROLL for (uint item = 0; item < ITEMS; ++item) {
        if (is_equal(without_low_bits(keys[item], shift + 8), prefix) &&
            item * GROUP_SIZE + member < count) {
          add_to(tallies[target * DIGITS + bits_from(keys[item], shift) % DIGITS], 1u);
        }
      }
    }
  }
}

// Adds a byte to each target's prefix. `ranks` count among the keys that begin with the prefix.
inline void choose_bytes(threadgroup Key* prefixes, threadgroup uint* ranks,
                         threadgroup atomic_uint* tallies, threadgroup uint* subtotals,
                         uint targets, uint shift, uint member) {
  const uint target = member / PARTS, part = member % PARTS, part_size = DIGITS / PARTS;
  uint owner = target;
  if (target < targets) {
    while (shares_tallies(prefixes, owner)) --owner;
    uint total = 0;
    UNROLL for (uint i = 0; i < part_size; ++i) {
      // Each thread starts elsewhere, to use a bank of its own.
      const uint digit = part * part_size + (part + i) % part_size;
      total += value_of(tallies[owner * DIGITS + digit]);
    }
    subtotals[member] = total;
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);
  if (target < targets && part == 0) {
    const uint rank = ranks[target];
    uint first = 0, before = 0, total = 0;
    UNROLL for (uint i = 0; i < PARTS; ++i) {
      total += subtotals[member + i];
      if (total <= rank) first = (i + 1) * part_size, before = total;
    }
    uint digit = first;
    total = before;
    UNROLL for (uint i = 0; i < part_size; ++i) {
      total += value_of(tallies[owner * DIGITS + (first + i) % DIGITS]);
      if (total <= rank) digit = first + i + 1, before = total;
    }
    prefixes[target].words[shift / 32] |= digit << (shift % 32);
    ranks[target] = rank - before;
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);
}

// `totals` has the shape (rows, PASSES, targets, DIGITS), and `results` (rows, targets).
WHOLE_GROUP kernel void select_ranks(device const Bits* inputs, device atomic_uint* totals,
                                     device Bits* results, constant Selection& selection,
                                     uint position [[threadgroup_position_in_grid]],
                                     uint member [[thread_index_in_threadgroup]]) {
  threadgroup atomic_uint tallies[TARGETS * DIGITS];
  threadgroup uint subtotals[GROUP_SIZE];
  threadgroup Key prefixes[TARGETS];
  threadgroup uint ranks[TARGETS];
  const uint targets = uint(selection.targets);
  const Index group = selection.first + Index(position), row = group / selection.chunks;
  const Index row_start = row * selection.length;
  const Index begin = row_start + group % selection.chunks * selection.chunk_size;
  const Index end = min(begin + selection.chunk_size, row_start + selection.length);
  if (member < targets) {
    UNROLL for (uint word = 0; word < WORDS; ++word) prefixes[member].words[word] = 0;
    ranks[member] = uint(selection.ranks[member]);
  }

  NO_UNROLL for (uint pass = 0; pass < PASSES; ++pass) {
    const uint shift = 8 * (PASSES - 1 - pass);
    const Index first_total = (row * Index(PASSES) + Index(pass)) * Index(targets * DIGITS);
    const bool is_made = Index(pass) < selection.passes_made;
    NO_UNROLL for (uint i = member; i < targets * DIGITS; i += DIGITS) {
      const uint total =
          is_made ? atomic_load_explicit(&totals[first_total + Index(i)], memory_order_relaxed) : 0;
      set_to(tallies[i], total);
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
    if (!is_made) {
      tally_chunk(tallies, inputs, begin, end, prefixes, targets, shift, member);
      threadgroup_barrier(mem_flags::mem_threadgroup);
      if (selection.chunks > 1) {
        NO_UNROLL for (uint i = member; i < targets * DIGITS; i += DIGITS) {
          const uint count = value_of(tallies[i]);
          if (count != 0) {
            atomic_fetch_add_explicit(&totals[first_total + Index(i)], count, memory_order_relaxed);
          }
        }
        return;
      }
    }
    choose_bytes(prefixes, ranks, tallies, subtotals, targets, shift, member);
  }
  if (member < targets) results[row * selection.targets + Index(member)] = decode(prefixes[member]);
}
