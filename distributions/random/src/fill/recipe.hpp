#pragma once

#include "randjit/distributions/detail/recipe.hpp"
#include "randjit/distributions/engine.hpp"
#include "randjit/distributions/family.hpp"

namespace randjit::detail {

/// A built-in family's place in the registry, which unlike its id is the same in every process.
std::optional<u64> registry_number(const Family& family);

/// A family on the native stream. Its operands are the key's four words, then the parameters.
class NativeRecipe final : public Recipe {
 public:
  static constexpr std::size_t key_operands = 4;

  /// `indexed` says that positions may be any u64.
  NativeRecipe(const Family& family, Engine engine, DType dtype, bool indexed);

  std::string name() const override { return family_.name(); }
  std::string_view identity() const override { return {identity_.data(), identity_.size()}; }
  bool lasts() const override { return lasts_; }
  Value element(Value position, std::span<const Value> operands) const override;
  Grouping grouping() const override;
  GroupValues group(const Group& group, std::span<const Line> operands) const override;

 private:
  Value sample(DrawSource& source, std::span<const Value> params) const;
  std::size_t sampler_size(std::span<const Line> params) const;

  const Family& family_;
  Engine engine_;
  DType dtype_;
  bool indexed_;
  bool lasts_;
  std::array<char, 2 + sizeof(u64)> identity_;
};

}  // namespace randjit::detail
