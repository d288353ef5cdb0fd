// Turns a fill's arguments into a job.

#include "randjit/distributions/detail/lower.hpp"

#include <algorithm>

#include "../quasi/sobol.hpp"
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

/// The dtype that draws are made for: the first of the widest floats, or else the first.
DType deciding_dtype(const Family& family, DType first, std::span<const DType> dtypes) {
  const std::size_t outputs = std::max<std::size_t>(dtypes.size(), 1);
  if (outputs != family.result_count()) {
    reject(
        "{} gives {} results, and there {} for them; only fill, sample and reductions take "
        "several, each with an output of its own",
        family.name(), family.result_count(),
        outputs == 1 ? "is 1 output" : fmt::format("are {} outputs", outputs));
  }
  for (std::size_t n = 0; n < family.spec().results.size(); ++n) {
    if (!can_fill(family.spec().results[n].outcome, dtypes[n])) {
      reject("result {} has dtype {}, which cannot hold it; its default is {}", n,
             name_of(dtypes[n]), name_of(family.spec().results[n].default_dtype));
    }
    if (is_float(dtypes[n]) && (!is_float(first) || size_of(dtypes[n]) > size_of(first))) {
      first = dtypes[n];
    }
  }
  return first;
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

Slot declare_param(Job& job, const Param& param, const ParamValue& value, DType dtype,
                   Scratch& scratch) {
  if (param.extent != Extent::table) return declare_param(job.recipe, param, value, dtype);
  const auto* table = std::get_if<TensorRef>(&value);
  if (table == nullptr) reject("{} is a number; it must be a table", param.name);
  return declare_table(job, *table, param.name, scratch);
}

Slot declare_param(Recipe& recipe, const Param& param, const ParamValue& value, DType dtype) {
  if (param.extent == Extent::table)
    reject("{} is a table; only the native stream reads those", param.name);
  if (const auto* tensor = std::get_if<TensorRef>(&value)) return recipe.each(*tensor, param.name);
  const Value number = passed_number(param, *number_in(value), dtype);
  return std::holds_alternative<Constant>(value)
             ? recipe.inputs.constant(number.type(), number.bits())
             : recipe.inputs.number(number.type(), number.bits());
}

Job lower(const Family& family, std::span<const ParamValue> params, const KeySource& key,
          const TensorRef& out, const FillOptions& options, Scratch& scratch,
          const Variant& variant) {
  const DType dtype = deciding_dtype(family, out.dtype(), variant.dtypes);
  family.validate(params, dtype, out.size() != 0);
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
  auto& sampling = scratch.make<Sampling>(&family, options.engine, dtype, options.index.has_value(),
                                          variant.dtypes);
  if (variant.dtypes.size() > 1) {
    for (const DType each : variant.dtypes) recipe.inputs.bake("result", name_of(each));
  }

  if (const auto* keys = std::get_if<TensorRef>(&key)) {
    recipe.walks.reserve(key_words + params.size());
    job.where.batch_rank = declare_keys(recipe, *keys, out);
  } else {
    for (const u32 word : std::get<Key>(key).words()) recipe.inputs.number(DType::u32, word);
  }
  if (family.spec().event) {
    if (variant.is_quasi) reject("quasi is asked for, but {} takes or gives arrays", family.name());
    lower_event(job, sampling, params, scratch);
    return job;
  }
  for (std::size_t n = 0; n < params.size(); ++n) {
    declare_param(job, family.spec().params[n], params[n], dtype, scratch);
  }
  if (variant.is_quasi) {
    recipe.inputs.bake("quasi", true);
    const std::span directions = sobol_directions();
    sampling.directions = declare_table(job, TensorRef::of(directions), "a table", scratch).number;
  }
  recipe.several = [&sampling](const Site& at) { return sampling.results(at); };
  recipe.group = [&sampling](const Group& group, std::span<const Site> sites) {
    return sampling.group(group, sites);
  };
  recipe.grouping = sampling.grouping();
  return job;
}

void declare_more_outputs(Job& job, const Family& family, std::span<const ParamValue> params,
                          std::span<const TensorRef> outs) {
  for (const TensorRef& out : outs) {
    for (std::size_t n = 0; n < params.size(); ++n) {
      const Param& param = family.spec().params[n];
      if (param.extent != Extent::table) continue;
      require_table_apart(std::get<TensorRef>(params[n]), out, param.name);
    }
    job.recipe.also_writes(out);
  }
}

TensorRef cut_param(const Family& family, const Param& param, const TensorRef& tensor,
                    const Dims& shape, const Window& window, const Dims& start, const Dims& box) {
  const TensorRef whole = broadcast_param(family, param, tensor, shape, &window);
  Dims first = Dims::filled(whole.rank(), 0);
  Dims part = whole.shape();
  for (std::size_t axis = 0; axis + param.rank() < whole.rank(); ++axis) {
    first[axis] = start[axis];
    part[axis] = box[axis];
  }
  return whole.box(first, part);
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
