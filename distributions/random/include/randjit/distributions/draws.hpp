#pragma once

#include <optional>
#include <string_view>

#include "randjit/core/control.hpp"

namespace randjit {

struct FamilySpec;

namespace detail {
class DrawSource;
class QuasiPoint;
struct Attempt;
enum class Tag : u32;

/// Which of an element's streams a Draws reads.
struct DrawScope {
  /// The children to take from the fill's key, in order.
  std::vector<std::pair<Tag, u64>> path;
  /// 0 outside loops; n + 1 inside the loop or refinement that the sampler numbered n.
  u32 loop = 0;
  /// Null where only first attempts come by.
  Attempt* attempt = nullptr;
  /// u64 words that take the place of the first draws.
  Line coordinates{};
};
}  // namespace detail

struct Candidate {
  Value value;
  Value accepted;
};

/// One element's randomness, as a sampler sees it.
///
/// Draws are numbered by the sampler, since C++ leaves the order of operands open. Different
/// numbers are independent, and asking for a number again gives the same bits. A number keeps one
/// width, and is either a normal or not. Draws that are not reached cost nothing.
class Draws {
 public:
  static constexpr u32 default_attempts = 10'000;

  /// With a `point`, families invert its coordinates.
  Draws(detail::DrawSource& source, DType dtype, detail::QuasiPoint* point = nullptr)
      : source_(&source), point_(point), dtype_(dtype) {}

  /// What the result will be stored as.
  DType dtype() const { return dtype_; }
  /// The type to compute in: f64 for an f64 result, otherwise f32.
  DType real() const { return detail::working_type(dtype_); }

  /// Uniform bits in an unsigned type.
  Value bits(u32 number, DType type) const;

  // `type` is f32 or f64, by default `real()`.

  /// Uniform in [0, 1).
  Value unit(u32 number, std::optional<DType> type = {}) const;
  /// Uniform in (0, 1).
  Value open_unit(u32 number, std::optional<DType> type = {}) const;
  /// Standard exponential: positive and finite, with every bit of the word counting in both tails.
  Value exponential(u32 number, std::optional<DType> type = {}) const;
  /// Standard normal.
  Value normal(u32 number, std::optional<DType> type = {}) const;

  // Loops and refinements hand their callback fresh draws, numbered from 0 again. A sampler with
  // several of them gives each its own `loop` number.

  /// The value of the first accepted attempt. After `max_attempts` (at most 65,535) rejections the
  /// element is invalid. First attempts run as straight vector code, and the elements that fail
  /// them are gathered and finished together, so aim to accept most.
  Value first_accepted(FunctionRef<Candidate(Draws)> attempt, u32 loop = 0,
                       u32 max_attempts = default_attempts) const;

  /// `first_accepted` for a loop that is known to accept often, which spares the test for giving
  /// up.
  Value until_accepted(FunctionRef<Candidate(Draws)> attempt, u32 loop = 0) const;

  /// Makes the element invalid unless `holds`. If it reaches an output, the call fails with `rule`.
  void require(Value holds, std::string_view rule) const;

  /// `quick`, except where `undecided`, which is meant to be under one in a thousand.
  Value refine(Value undecided, Value quick, FunctionRef<Value(Draws)> exact, u32 loop = 0) const;

  /// `quick`, except where `needed`. Such elements are gathered like rejected ones, which keeps a
  /// costly test or a tail out of the straight code.
  Value seldom(Value needed, Value quick, FunctionRef<Value()> slow) const;
  /// Likewise where under one element in fifty needs it. Then its neighbours are made again too,
  /// which spares the straight code from noting which it was.
  Value hardly_ever(Value needed, Value quick, FunctionRef<Value()> slow) const;

  /// Fresh draws for pass `step` (a u32 below 2^32 - 1) of a loop that the sampler runs itself.
  Draws iteration(Value step, u32 loop = 0) const;

  /// `iteration`, for a loop that stands at several places in the sampler and is meant to repeat
  /// its draws.
  Draws revisit(Value step, u32 loop = 0) const;

  /// Independent draws for a sampler that this one is built from. Their `dtype` is `real()`.
  Draws operand(u32 number) const;
  /// The draws of random call `number` in an expression. Site 0 is these draws themselves.
  Draws site(u32 number) const;
  /// The same for a u32 number that differs from element to element, if `can_choose_site`.
  Draws chosen_site(Value number) const;
  bool can_choose_site() const;
  /// Fresh draws for each turn of an expression's loop. Call it first thing in the loop's body,
  /// with the u32 number of the turn, which must count up from 0.
  Draws turn(Value number) const;
  /// What a family's sampler is to be given: these, or the next coordinates of a Sobol point.
  Draws for_family(const FamilySpec& spec) const;
  bool is_quasi() const { return point_ != nullptr; }
  /// For samplers of the library's own that are not made of draws.
  const detail::DrawSource& source() const { return *source_; }
  /// Independent draws for a step after the distribution, such as stochastic rounding.
  Draws epilogue(u32 number) const;
  /// The same draws, for a result of another dtype.
  Draws stored_as(DType dtype) const;

  // These clamp `x` so that it respects `bound` even after it is rounded to `dtype()`.
  // The bound may be f64 whatever `x` is. A NaN `x` gives the bound.

  Value at_least(Value x, Value bound) const;
  Value above(Value x, Value bound) const;
  Value at_most(Value x, Value bound) const;
  Value below(Value x, Value bound) const;

 private:
  /// The value, and whether an attempt was accepted or is still to come.
  Candidate search(FunctionRef<Candidate(Draws)> attempt, u32 loop, u32 max_attempts) const;
  DType float_type(std::optional<DType> type) const;
  Draws child(detail::Tag tag, u32 number) const;
  Draws inside(u32 loop, detail::Attempt* attempt) const;

  detail::DrawSource* source_;
  detail::QuasiPoint* point_;
  DType dtype_;
  detail::DrawScope scope_;
};

}  // namespace randjit
