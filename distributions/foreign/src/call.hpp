#pragma once

#include "counter.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/distributions/streams/stream.hpp"

namespace randjit::detail {

/// Reads a call's options or parameters, and rejects values of the wrong kind or range.
class Settings {
 public:
  /// Rejects names that are repeated or not `known`. `kind` is "option" or "parameter".
  Settings(std::string_view owner, std::string_view kind, std::span<const Setting> given,
           std::span<const std::string_view> known);

  /// Null if it is not given.
  const Setting::Data* find(std::string_view name) const;
  bool has(std::string_view name) const { return find(name) != nullptr; }

  bool flag(std::string_view name, bool fallback) const;
  /// A whole number in [least, most]. Without a fallback it must be given.
  i128 integer(std::string_view name, std::optional<i128> fallback, i128 least, i128 most) const;
  /// A whole number that fits `type`, by default 0.
  u64 word(std::string_view name, DType type = DType::u64) const;
  Scalar number(std::string_view name, std::optional<Scalar> fallback, const Domain& domain) const;
  /// Where the value stands in `choices`. The first is the default.
  std::size_t choice(std::string_view name, std::span<const std::string_view> choices) const;
  /// `count` whole numbers in [least, most], or none if it is not given.
  std::vector<u64> list(std::string_view name, std::size_t count, u64 least, u64 most) const;

 private:
  [[noreturn]] void refuse(std::string_view name, std::string_view allowed) const;

  std::string_view owner_;
  std::span<const Setting> given_;
};

/// A call whose names and dtype are checked. Its stream defines the recipe and sets `next`.
struct CheckedCall {
  const StreamCall& given;
  std::string_view stream;
  std::string_view distribution;
  DType dtype;
  const Dims& shape;
  u64 count;
  Settings options;
  Settings params;
  Recipe& recipe;
  StreamState next{};
  /// Tensor parameters, of which an element that the `Param` does not accept is invalid.
  std::vector<std::pair<Slot, Param>> checked{};

  /// Makes the recipe, once it is defined, look at those.
  void add_checks() const;

  /// A negative seed gives its two's complement.
  u64 seed() const;
  /// Rejects `words`, the call's `field`, unless they are `count` numbers that fit `type`.
  void require_words(std::string_view field, std::span<const u64> words, std::size_t count,
                     DType type) const;
  /// Rejects the options `names`, which `instead` makes redundant.
  void exclude_options(std::initializer_list<std::string_view> names,
                       std::string_view instead) const;

  /// Passes a parameter, a number in `domain` or a tensor, to be read as the float `type`.
  Slot real(std::string_view name, std::optional<Scalar> fallback, DType type,
            const Domain& domain = {});
  Slot probability(DType type) { return real("p", 0.5, type, {0, 1, true, true}); }
  Slot deviation(DType type) { return real("std", 1, type, {.low = 0, .includes_low = true}); }
};

struct Stream {
  StreamInfo info;
  void (*lower)(CheckedCall&);
};

Stream jax_threefry_stream();
Stream pallas_philox_stream();
Stream xla_stream();
Stream iree_stream();
Stream iree_rng_stream();
Stream flash_philox_stream();
Stream curand_device_stream();
Stream curand_host_stream();
Stream torch_cuda_stream();
Stream cubek_stream();
Stream numpy_philox_stream();

/// `preferred`, then the other dtypes that are `allowed`.
std::vector<DType> dtypes_where(DType preferred, bool (*allowed)(DType));
inline bool any_dtype(DType /*type*/) { return true; }
inline bool is_number(DType type) { return type != DType::boolean; }

/// An integer type's least and greatest values.
std::pair<i128, i128> range_of(DType type);

}  // namespace randjit::detail
