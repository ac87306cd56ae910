// What the checker remembers of the accesses to a stretch of writable memory.
#pragma once

#include "cpu/checker/order.h"
#include "cpu/memory.h"

namespace numetal::checker {

class Stamps {
 public:
  explicit Stamps(size_t count)
      : memory_(cpu::Memory::zeros((count + 1) * sizeof(Stamp))),
        stamps_(reinterpret_cast<std::atomic<Stamp>*>(memory_.data())) {}

  std::atomic<Stamp>& operator[](size_t index) const { return stamps_[index]; }
  std::atomic<Stamp>* data() const { return stamps_; }

 private:
  // Constructing the atomics would touch every page, so zeroed bytes must do for them.
  static_assert(sizeof(std::atomic<Stamp>) == sizeof(Stamp) &&
                std::atomic<Stamp>::is_always_lock_free);

  cpu::Memory memory_;
  std::atomic<Stamp>* stamps_;
};

enum class Operation { read, write, atomic_read, atomic_write };

constexpr bool writes(Operation kind) {
  return kind == Operation::write || kind == Operation::atomic_write;
}
constexpr bool is_atomic(Operation kind) { return kind >= Operation::atomic_read; }

// Each cell keeps its last plain write, and two accesses of each other kind. The two are the pair
// that takes the widest barrier to order: different groups before different SIMD groups, and those
// before different threads. A later access that is ordered after both is ordered after the rest.
//
// A `Shared` shadow serves groups that run at once. Each records its access before it looks for the
// others', so of two that race, at least one sees the other.
template <bool Shared>
class Shadow {
 public:
  Shadow(size_t cells, Ordering ordering)
      : ordering_(ordering),
        writes_(cells),
        reads_(cells),
        atomic_reads_(cells),
        atomic_writes_(cells) {}

  // Records an access, and returns an earlier one that it races with, or 0.
  template <Operation Kind>
  [[gnu::always_inline]] Stamp visit(size_t cell, Stamp now, const GroupOrder& order) {
    Stamp write;
    if constexpr (Kind == Operation::write) {
      write = replace(writes_[cell], now);
    } else {
      keep(pairs<Kind>(), cell, now, writes(Kind) ? ordering_ : execution, order);
      write = writes_[cell].load();
    }
    if (unordered(write, now, ordering_, order)) return write;
    if (const Stamp other = find_conflict<Kind, Operation::read>(cell, now, order)) return other;
    if (const Stamp other = find_conflict<Kind, Operation::atomic_read>(cell, now, order))
      return other;
    return find_conflict<Kind, Operation::atomic_write>(cell, now, order);
  }

  bool group_wrote(size_t cell, const GroupOrder& order) const {
    return order.in_group(writes_[cell].load()) ||
           order.in_group(atomic_writes_.first[cell].load());
  }

  // A cell is settled once two threads have read it since the clock ticked: further reads cannot
  // race and need no record. That holds for readers in the same SIMD group as those two, or for all
  // if the two are in different ones. Returns the stamp that is_settled() tests, or 0.
  Stamp settled_for(size_t cell, const GroupOrder& order) const {
    const Stamp one = reads_.first[cell].load(), other = reads_.second[cell].load();
    if (!order.is_current(one) || !order.is_current(other) || atomic_writes_.used.load() ||
        StampLayout::thread(one ^ other) == 0 ||
        !order.is_synced(writes_[cell].load(), ordering_)) {
      return 0;
    }
    const Stamp reader = order.now(StampLayout::thread(one));
    return order.same_simd_group(one, other) ? reader : StampLayout::at_site(reader, 1);
  }
  static bool is_settled(Stamp settled, uint32_t thread, const GroupOrder& order) {
    const Stamp difference = settled ^ order.now(thread);
    return difference < order.simd_width() || difference / kMaxGroupSize == 1;
  }

 private:
  struct Pairs {
    explicit Pairs(size_t cells) : first(cells), second(cells) {}

    Stamps first, second;
    std::atomic<bool> used{false};  // While false, the pages are never touched.
  };

  template <Operation Kind>
  Pairs& pairs() {
    return Kind == Operation::read ? reads_ : writes(Kind) ? atomic_writes_ : atomic_reads_;
  }

  template <Operation Kind, Operation Earlier>
  [[gnu::always_inline]] Stamp find_conflict(size_t cell, Stamp now, const GroupOrder& order) {
    constexpr bool conflicts =
        (writes(Kind) || writes(Earlier)) && !(is_atomic(Kind) && is_atomic(Earlier));
    const Pairs& kept = pairs<Earlier>();
    if (!conflicts || !kept.used.load()) return 0;
    for (const Stamp earlier : {kept.first[cell].load(), kept.second[cell].load()}) {
      if (unordered(earlier, now, writes(Earlier) ? ordering_ : execution, order)) return earlier;
    }
    return 0;
  }

  // Threadgroup memory is not cleared between groups: earlier groups' stamps are ignored.
  static bool counts(Stamp stamp, const GroupOrder& order) {
    return Shared ? stamp != 0 : order.in_group(stamp);
  }

  [[gnu::always_inline]] static bool unordered(Stamp earlier, Stamp now, Ordering ordering,
                                               const GroupOrder& order) {
    return counts(earlier, order) && !order.precedes(earlier, now, ordering);
  }

  static Stamp replace(std::atomic<Stamp>& slot, Stamp now) {
    if constexpr (Shared) return slot.exchange(now);
    const Stamp earlier = slot.load(std::memory_order_relaxed);
    slot.store(now, std::memory_order_relaxed);
    return earlier;
  }

  [[gnu::always_inline]] static void keep(Pairs& pairs, size_t cell, Stamp now, Ordering ordering,
                                          const GroupOrder& order) {
    if (!pairs.used.load(std::memory_order_acquire)) pairs.used.store(true);
    std::atomic<Stamp>& first = pairs.first[cell];
    std::atomic<Stamp>& second = pairs.second[cell];
    Stamp one = first.load(std::memory_order_relaxed);
    if (Shared && one == 0 && first.compare_exchange_strong(one, now)) return;
    if (Shared && !order.in_group(one)) {
      // The first stamp is another group's and never changes, so the second only has to come from a
      // different group than the first.
      const Stamp other = second.load();
      if (other == 0 || order.same_group(one, other)) second.store(now);
      return;
    }
    if (!unordered(one, now, ordering, order)) return first.store(now, std::memory_order_relaxed);

    Stamp other = second.load(std::memory_order_relaxed);
    if (Shared && other != 0 && !order.in_group(other)) return;
    const bool further = order.same_simd_group(one, other) && !order.same_simd_group(one, now);
    if (!further && unordered(other, now, ordering, order)) return;
    if constexpr (Shared) {
      second.compare_exchange_strong(other, now);
    } else {
      second.store(now, std::memory_order_relaxed);
    }
  }

  const Ordering ordering_;
  Stamps writes_;
  Pairs reads_, atomic_reads_, atomic_writes_;
};

}  // namespace numetal::checker
