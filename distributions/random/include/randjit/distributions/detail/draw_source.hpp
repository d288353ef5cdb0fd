#pragma once

#include <list>
#include <map>
#include <memory>
#include <set>

#include "randjit/distributions/detail/derive.hpp"
#include "randjit/distributions/draws.hpp"
#include "randjit/distributions/engine.hpp"

namespace randjit::detail {

using KeyPath = std::vector<std::pair<Tag, u64>>;

inline Quad<Value> key_down(Quad<Value> key, const KeyPath& path) {
  for (const auto& [tag, number] : path) key = child_key(key, tag, number);
  return key;
}

/// The first eight draws outside loops and in loop 0 take shelves 0 to 15, which need no other key.
constexpr u64 shelf_of(u32 loop, u32 number) {
  return (u64{number / 8} << 32) + (u64{loop} * 8) + (number % 8);
}
constexpr u32 loop_of(u64 shelf) { return static_cast<u32>(shelf) / 8; }

/// Computes lines once, in the region where it was made, however deep the code that asks. A line
/// asked for under an invariant condition is computed only under that condition.
class Memo {
 public:
  Memo();
  using Name = std::tuple<KeyPath, u64, int>;
  Line get(const Name& name, DType type, std::size_t width, Value needed,
           FunctionRef<Line()> compute);

 private:
  std::size_t depth_;
  std::multimap<Name, std::pair<Value, Line>> lines_;
};

/// One pass through a sampler's loops.
struct Attempt {
  /// A u64 that counts the pass within all enclosing loops. Zero reads the main stream.
  Value serial;
  /// False where `serial` is known not to be zero.
  bool may_be_first;
  /// The low bits of `serial` that are taken.
  int bits_used;
  /// Made here, since `blocks` cannot see a value from a branch inside the pass.
  Value reads_side = may_be_first ? serial != 0 : Value(true);
  Memo blocks{};
};

/// All that an element's native draws depend on.
struct Origin {
  Quad<Value> key;
  Value position;
  /// None within a loop's turn, whose draws come from no engine's main stream.
  std::optional<Engine> engine;
  /// The position may be any u64.
  bool indexed = true;
};

/// The layout's side of `Draws`: it knows which words an element reads. A draw's number selects a
/// shelf of the main stream, in which element i reads field i.
class DrawSource {
 public:
  virtual ~DrawSource() = default;

  /// This element's field, of an unsigned type.
  virtual Value field(const KeyPath& path, u64 shelf, DType type) = 0;

  struct NormalWords {
    Value radius;
    Value angle;
    /// Which of Box-Muller's two results is this element's.
    Value second;
  };
  /// The fields of this element's pair.
  virtual NormalWords normal_words(const KeyPath& path, u64 shelf, DType word) = 0;
  /// A layout that holds both of a pair overrides this to transform them once.
  virtual Value normal(const KeyPath& path, u64 shelf, DType word);

  /// Block `number` of this element's side stream, in pass `serial`.
  virtual Quad<Value> side_block(const KeyPath& path, u64 number, Value serial) = 0;

  /// None for another library's stream.
  virtual std::optional<Origin> origin() const { return {}; }

  /// Offers to leave the element unfinished where `condition` holds. If this returns true, such
  /// elements are computed again from the start, and the caller goes on as if it never held.
  virtual bool defer(Value /*condition*/, bool /*rare*/) { return false; }

  /// Like `defer`, where the first attempt of the loop at `scope` has failed.
  virtual void defer_rejected(const DrawScope& /*scope*/, Value rejected) {
    defer(rejected, false);
  }

  /// Offers to run the loop at `scope` from outside the sampler, which is then traced for a single
  /// attempt. `attempt(count)` makes that one, and returns whether another must follow.
  virtual bool take_over(const DrawScope& /*scope*/, FunctionRef<Value(Value)> /*attempt*/) {
    return false;
  }
  /// Whether another attempt will follow, so that the rest of the sampler is in vain.
  virtual Value starts_over() const { return false; }

  /// Rejects a sampler that uses one draw in two ways, which would correlate neighbours.
  void claim_draw(const DrawScope& scope, u32 number, DType word, bool normal);
  /// Rejects a sampler with two loops of one number, which would share their draws.
  void claim_loop(const DrawScope& scope);
  void release_loop(const DrawScope& scope) { loops_.erase({scope.path, scope.loop}); }
  /// Call before tracing the sampler again.
  void forget_claims();

  /// Storage that lives as long as the source, for passes that outlive a callback.
  Attempt& keep(Attempt attempt) { return kept_.emplace_back(std::move(attempt)); }
  DrawSource& keep(std::unique_ptr<DrawSource> source) {
    return *sources_.emplace_back(std::move(source));
  }

 private:
  std::map<std::tuple<KeyPath, u32, u32>, std::pair<DType, bool>> draws_;
  std::set<std::pair<KeyPath, u32>> loops_;
  std::list<Attempt> kept_;
  std::vector<std::unique_ptr<DrawSource>> sources_;
};

}  // namespace randjit::detail
