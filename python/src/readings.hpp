#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <unordered_map>
#include <utility>
#include <vector>

#include "samebits/dynamic.hpp"

// In Python an expression has the values that its tensors had when it was made, as NumPy's result
// would. It is lazy all the same, so what it reads is copied just before that is overwritten.

namespace samebits::python {

/// Gives expressions copy-on-write snapshots of their tensors. It needs the GIL.
class readings {
 public:
  /// An expression of x's values as they are now. If others can write x's memory, they are copied.
  static any_expr of(const any_tensor& x) {
    if (x.size() == 0) return x;
    const detail::array& values = x.untyped();
    const bool is_copied = is_shared(x);
    memory_ptr handle = is_copied ? nullptr : open_.find(values.memory.get());
    if (!handle) {
      handle = memory_ptr(values.memory.get(), reading{values.memory});
      if (!is_copied) open_.add(handle);
    }
    reading& own = *std::get_deleter<reading>(handle);
    own.cover(values);
    if (is_copied) own.keep(cpu().upload_untyped(own.bytes()));
    return detail::with_untyped(x, {handle, values.layout, values.type});
  }

  /// Whether another library holds x's memory, and so can write it with no word to us.
  static bool is_shared(const any_tensor& x) {
    const detail::storage* memory = x.untyped().memory.get();
    return !x.on_device() && (memory->exposed || loans_.find(memory) != nullptr);
  }

  /// x's host memory is shared for as long as the result lives.
  static std::shared_ptr<void> lend(const any_tensor& x) {
    const memory_ptr& memory = x.untyped().memory;
    if (const memory_ptr handle = open_.find(memory.get())) {
      reading& own = *std::get_deleter<reading>(handle);
      own.keep(cpu().upload_untyped(own.bytes()));
      open_.remove(memory.get());
    }
    if (memory_ptr known = loans_.find(memory.get())) return known;
    const memory_ptr loan(std::make_shared<memory_ptr>(memory), memory.get());
    loans_.add(loan);
    return loan;
  }

  /// Whether an expression reads any of the memory that `out` spans.
  static bool reach(const any_tensor& out) { return endangered_by(out) != nullptr; }

  /// Comes before `out` is written. copy(bytes) must give a copy on the same device, or host.
  template <class Copy>
  static void before_writing(const any_tensor& out, Copy copy) {
    const memory_ptr handle = endangered_by(out);
    if (!handle) return;
    open_.remove(handle.get());  // It must not grow while `copy` lets other threads run.
    try {
      reading& own = *std::get_deleter<reading>(handle);
      own.keep(copy(own.bytes()));
    } catch (...) {
      open_.add(handle);
      throw;
    }
  }

  /// The same expressions over the memory that has their values. They are not kept track of.
  static std::vector<any_expr> resolved(std::vector<any_expr> xs) {
    return with_leaves(std::move(xs), [](const detail::array& x) {
      const reading* own = std::get_deleter<reading>(x.memory);
      return detail::make_leaf(own != nullptr ? own->place_of(x) : x);
    });
  }

  /// Undoes `resolved`: the expression's tensors are tracked again.
  static any_expr tracked(const any_expr& x) {
    return with_leaves({x}, [](const detail::array& y) {
      return y.memory ? of(any_tensor(y, any_dtype(y.type))).untyped() : detail::make_leaf(y);
    })[0];
  }

  /// Expressions that can be computed at once: `resolved`, unless that would change no value.
  static std::vector<any_expr> current(const std::vector<any_expr>& xs) {
    return copies_ > 0 && copies_in(xs) > 0 ? resolved(xs) : xs;
  }

  /// How many of the tensors that `xs` read have been replaced by copies.
  static std::size_t copies_in(const std::vector<any_expr>& xs) {
    if (copies_ == 0) return 0;
    const detail::flat_graph graph(detail::nodes_of(xs));
    return std::count_if(graph.tensors().begin(), graph.tensors().end(), [](const auto* x) {
      const reading* own = std::get_deleter<reading>(x->memory);
      return own != nullptr && own->copy;
    });
  }

 private:
  using memory_ptr = std::shared_ptr<detail::storage>;

  /// What expressions have read of one storage since that was last written. It is the deleter of
  /// their pointers to it, and so ends with the last of them.
  struct reading {
    memory_ptr memory;
    memory_ptr copy{};
    std::int64_t first = std::numeric_limits<std::int64_t>::max();  // in bytes
    std::int64_t stop = 0;

    void operator()(detail::storage* /*unowned*/) {
      if (copy) --copies_;
      memory.reset();
      copy.reset();
    }

    void cover(const detail::array& x) {
      const auto [low, high] = x.layout.span();
      first = std::min(first, low * size_of(x.type));
      stop = std::max(stop, high * size_of(x.type));
    }

    detail::array bytes() const {
      detail::layout covered = detail::layout::dense({stop - first});
      covered.offset = first;
      return {memory, covered, detail::dtype::u8};
    }

    void keep(const detail::array& copied) {
      copy = copied.memory;
      ++copies_;
    }

    detail::array place_of(detail::array x) const {
      x.memory = copy ? copy : memory;
      if (copy) x.layout.offset -= first / size_of(x.type);
      return x;
    }
  };

  /// Pointers by the storage that they point to, for as long as others hold them.
  class weak_set {
   public:
    memory_ptr find(const detail::storage* memory) const {
      const auto found = all_.find(memory);
      return found != all_.end() ? found->second.lock() : nullptr;
    }

    void add(const memory_ptr& x) {
      if (all_.size() >= next_sweep_) {
        std::erase_if(all_, [](const auto& entry) { return entry.second.expired(); });
        next_sweep_ = 2 * all_.size() + 64;
      }
      all_[x.get()] = x;
    }

    void remove(const detail::storage* memory) { all_.erase(memory); }

   private:
    std::unordered_map<const detail::storage*, std::weak_ptr<detail::storage>> all_;
    std::size_t next_sweep_ = 0;
  };

  template <class F>
  static std::vector<any_expr> with_leaves(std::vector<any_expr> xs, F leaf_for) {
    const auto roots =
        detail::flat_graph(detail::nodes_of(xs)).rebuild([&](const detail::node& x, auto operands) {
          const auto* leaf = x.as<detail::leaf_node>();
          return leaf != nullptr ? leaf_for(leaf->data) : x.with(std::move(operands));
        });
    for (std::size_t i = 0; i < xs.size(); ++i) xs[i] = detail::with_untyped(xs[i], roots[i]);
    return xs;
  }

  static memory_ptr endangered_by(const any_tensor& out) {
    memory_ptr handle = open_.find(out.untyped().memory.get());
    const bool overlaps = handle && detail::overlap_of(std::get_deleter<reading>(handle)->bytes(),
                                                       out.untyped()) != detail::overlap::none;
    return overlaps ? handle : nullptr;
  }

  static weak_set open_;   // the readings that have no copy
  static weak_set loans_;  // the host memory that is lent to other libraries
  static inline std::atomic<std::size_t> copies_ = 0;
};

inline readings::weak_set readings::open_;
inline readings::weak_set readings::loans_;

}  // namespace samebits::python
