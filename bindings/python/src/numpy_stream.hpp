#pragma once

#include <exception>

#include "randjit/distributions/engine.hpp"
#include "randjit/distributions/key.hpp"

namespace randjit::python {

/// The state behind `randjit.numpy.BitGenerator`: a key for each call of a method, and a separate
/// run of raw words for code that draws through NumPy's capsule.
class NumpyStream {
 public:
  NumpyStream();

  void restore(const Key& key, Engine engine, u64 calls, u64 words);
  /// From now on, every call fails with this message.
  void refuse(std::string message) { refusal_ = std::move(message); }

  /// Throws what a raw word could not.
  Generator& generator();
  Engine engine() const { return engine_; }
  u64 calls() const { return calls_.calls(); }
  u64 words() const { return (blocks_.calls() * block_words) - (block_words - used_) + skipped_; }

  /// It runs without the GIL, and its callers cannot be told of a failure.
  u64 next_word() noexcept;

 private:
  static constexpr std::size_t block_words = 1024;

  void refill() noexcept;
  void require_allowed() const;

  Engine engine_ = Engine::philox_sfc32;
  Generator calls_;
  Generator blocks_;
  std::string refusal_;
  std::exception_ptr failure_;
  /// Of the block in hand, and of the next one if the state was restored in the middle of it.
  std::size_t used_ = block_words;
  std::size_t skipped_ = 0;
  /// A forked child leaves the rest of the block to its parent.
  u64 generation_ = 0;
  std::array<u64, block_words> block_{};
};

}  // namespace randjit::python
