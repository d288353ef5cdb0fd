// Turns a fill's arguments into a job.

#include "randjit/distributions/detail/lower.hpp"

#include <algorithm>

#include "event_sampling.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/distributions/detail/sampling.hpp"
#include "randjit/distributions/registry.hpp"

namespace randjit::detail {
namespace {

/// A built-in family's name, unlike its id, is the same in every process.
bool is_built_in(const Family& family) {
  return std::ranges::binary_search(registered_families(), family.id(), {}, &Family::id);
}

/// Returns how many leading axes of the output have keys of their own.
std::size_t declare_keys(Recipe& recipe, const TensorRef& keys, const TensorRef& out) {
  const int size = size_of(keys.dtype());
  if (!is_integer(keys.dtype()) || size < 4 || keys.rank() == 0 ||
      keys.shape().back() * size != 16) {
    reject("key has dtype {} and shape {}; its last axis must be four u32 or two u64",
           name_of(keys.dtype()), keys.shape().to_string());
  }
  const std::size_t batch_rank = keys.rank() - 1;
  if (batch_rank > out.rank()) {
    reject("key has shape {}; its leading axes must match those of the output, {}",
           keys.shape().to_string(), out.shape().to_string());
  }
  const int words_per_element = size / 4;
  TensorSpec one_word{DType::u32, Dims::filled(out.rank(), 1), Dims::filled(out.rank(), 0)};
  for (std::size_t axis = 0; axis < batch_rank; ++axis) {
    one_word.shape[axis] = keys.shape()[axis];
    one_word.strides[axis] = keys.strides()[axis] * words_per_element;
  }
  for (int n = 0; n < 4; ++n) {
    const i64 offset = (keys.strides().back() * words_per_element * (n / words_per_element)) +
                       (n % words_per_element);
    u32* first = keys.size() == 0 ? nullptr : static_cast<u32*>(keys.data()) + offset;
    const TensorRef words(first, one_word, keys.place());
    if (words.may_share_memory(out)) reject("key shares memory with the output; it must not");
    recipe.each(words, "key", true);
  }
  return batch_rank;
}

}  // namespace

Slot declare_param(Recipe& recipe, const Param& param, const ParamValue& value, DType dtype) {
  if (const auto* tensor = std::get_if<TensorRef>(&value)) return recipe.each(*tensor, param.name);
  const Value number = passed_number(param, *number_in(value), dtype);
  return std::holds_alternative<Constant>(value)
             ? recipe.inputs.constant(number.type(), number.bits())
             : recipe.inputs.number(number.type(), number.bits());
}

Job lower(const Family& family, std::span<const ParamValue> params, const KeySource& key,
          const TensorRef& out, const FillOptions& options, Scratch& scratch) {
  family.validate(params, out.dtype(), out.size() != 0);
  Job job{Recipe(family.name(), &scratch),
          out,
          {options.window ? &*options.window : nullptr, options.index ? &*options.index : nullptr,
           options.shifts}};
  Recipe& recipe = job.recipe;
  if (is_built_in(family)) {
    recipe.inputs.id().mark_lasting();
  } else {
    recipe.inputs.bake("family", family.id());
  }
  recipe.inputs.bake("engine", name_of(options.engine));
  const Sampling sampling{&family, options.engine, out.dtype(), options.index.has_value()};

  if (const auto* keys = std::get_if<TensorRef>(&key)) {
    recipe.walks.reserve(key_words + params.size());
    job.where.batch_rank = declare_keys(recipe, *keys, out);
  } else {
    for (const u32 word : std::get<Key>(key).words()) recipe.inputs.number(DType::u32, word);
  }
  if (family.spec().event) {
    lower_event(job, sampling, params, scratch);
    return job;
  }
  for (std::size_t n = 0; n < params.size(); ++n) {
    declare_param(recipe, family.spec().params[n], params[n], out.dtype());
  }
  recipe.element = [sampling](const Site& at) { return sampling.element(at); };
  recipe.group = [sampling](const Group& group, std::span<const Site> sites) {
    return sampling.group(group, sites);
  };
  recipe.grouping = sampling.grouping();
  return job;
}

Distribution with_tensors(const Distribution& distribution,
                          FunctionRef<TensorRef(const TensorRef&, const Param&)> change) {
  std::vector<ParamValue> params(distribution.params().begin(), distribution.params().end());
  for (std::size_t n = 0; n < params.size(); ++n) {
    if (const auto* tensor = std::get_if<TensorRef>(&params[n])) {
      params[n] = change(*tensor, distribution.family().spec().params[n]);
    }
  }
  return distribution.family().bind(std::move(params));
}

}  // namespace randjit::detail
