#pragma once

#include <chrono>
#include <utility>

#include "samebits/support/function_ref.hpp"

namespace samebits::detail {

/// Lets a thread abandon a long call, as Python must at Ctrl-C. While one of these lives, the calls
/// of its thread run `check` about ten times a second, and end with whatever it throws. An output
/// may then be partly written, and a device still does the work that it was given.
class interruption {
 public:
  static constexpr std::chrono::milliseconds period{100};

  explicit interruption(function_ref<void()> check) : check_(check) { current_ = this; }
  interruption(const interruption&) = delete;
  interruption& operator=(const interruption&) = delete;
  ~interruption() { current_ = outer_; }

  static bool is_possible() { return current_ != nullptr; }

  /// A place where work may stop. Each backend passes one every few milliseconds.
  static void point() {
    if (is_possible()) current_->check_if_due();
  }

  /// For steps that are too short to read a clock in each, such as one node's in planning.
  static void sparse_point() {
    if (is_possible() && ++current_->steps_ % 64 == 0) current_->check_if_due();
  }

  /// The same for a loop whose turns are too short even to look at the thread's own data.
  class sparse_points {
   public:
    void pass() {
      if (++turns_ % 256 == 0) point();
    }

   private:
    unsigned turns_ = 0;
  };

 private:
  using clock = std::chrono::steady_clock;

  void check_if_due() {
    const clock::time_point now = clock::now();
    if (now < due_) return;
    const bool is_first = due_ == clock::time_point();
    due_ = now + period;
    if (is_first) return;
    // The check may call the library, as a signal's handler can, and must not be run within itself.
    const struct resume {
      interruption* self;
      ~resume() { current_ = self; }
    } afterwards{std::exchange(current_, nullptr)};
    check_();
  }

  static inline thread_local interruption* current_ = nullptr;

  function_ref<void()> check_;
  interruption* outer_ = current_;
  clock::time_point due_;
  unsigned steps_ = 0;
};

}  // namespace samebits::detail
