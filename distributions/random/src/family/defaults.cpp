#include "randjit/distributions/defaults.hpp"

#include <cmath>

#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/float_env.hpp"
#include "randjit/distributions/detail/job.hpp"
#include "randjit/distributions/event.hpp"

namespace randjit {
namespace {

using detail::reject;

Dims first_axes(const Dims& shape, std::size_t dropped) {
  return Dims(std::span(shape.begin(), shape.size() - std::min(dropped, shape.size())));
}

/// NumPy's rule. `name` has the shape `other`.
Dims broadcast(const Dims& shape, const Dims& other, std::string_view name) {
  Dims result = shape.size() < other.size() ? other : shape;
  for (std::size_t back = 1; back <= std::min(shape.size(), other.size()); ++back) {
    const i64 own = shape[shape.size() - back];
    const i64 theirs = other[other.size() - back];
    if (own != theirs && own != 1 && theirs != 1) {
      reject("{} has shape {}; it must broadcast with {}, which the other arrays give", name,
             other.to_string(), shape.to_string());
    }
    result[result.size() - back] = own == 1 ? theirs : own;
  }
  return result;
}

f64 number_at(const TensorRef& tensor, i64 flat) {
  i64 offset = 0;
  for (std::size_t axis = tensor.rank(); axis-- > 0; flat /= tensor.shape()[axis]) {
    offset += (flat % tensor.shape()[axis]) * tensor.strides()[axis];
  }
  return tensor.at_offset(offset).real();
}

/// Of a vector, or of a matrix's diagonal, in the tensor's first row.
f64 largest_number(const TensorRef& tensor, const Param& param) {
  const i64 length = tensor.shape().back();
  const i64 step = param.rank() == 2 ? length + 1 : 1;
  f64 largest = 0;
  for (i64 n = 0; n < length && n * step < tensor.size(); ++n) {
    largest = std::max(largest, number_at(tensor, n * step));
  }
  return largest;
}

/// Under one or two steps of f32.
bool is_too_narrow(const Spread& spread) {
  return spread.width > 0 && spread.width < std::abs(spread.centre) * 0x1p-23 &&
         std::isfinite(spread.centre);
}

/// At elements from the first to the last. None if the arrays cannot be read, or are in a narrow
/// float type already, which is as good as asking for it.
std::pmr::vector<Spread> sampled_spreads(const Distribution& distribution,
                                         detail::Scratch& scratch) {
  constexpr i64 most_probes = 32;
  const FamilySpec& spec = distribution.family().spec();
  const std::span params = distribution.params();
  std::pmr::vector<Spread> spreads(&scratch);
  std::pmr::vector<f64> numbers(params.size(), &scratch);
  Dims shape;
  for (std::size_t n = 0; n < params.size(); ++n) {
    const auto* tensor = std::get_if<TensorRef>(&params[n]);
    if (tensor == nullptr) {
      numbers[n] = detail::number_in(params[n])->real();
    } else if (spec.params[n].extent == Extent::table) {
      continue;
    } else if (tensor->place() != Place::host() || tensor->size() == 0 ||
               tensor->rank() < spec.params[n].rank() ||
               (is_float(tensor->dtype()) && tensor->dtype() != DType::f64)) {
      return spreads;
    } else if (spec.params[n].rank() > 0) {
      numbers[n] = largest_number(*tensor, spec.params[n]);
    } else {
      shape = broadcast(shape, tensor->shape(), spec.params[n].name);
    }
  }
  const i64 count = element_count(shape);
  const i64 probes = std::min(count, most_probes);
  for (i64 probe = 0; probe < probes; ++probe) {
    const i64 flat = probe + 1 == probes ? count - 1 : probe * (count / probes);
    for (std::size_t n = 0; n < params.size(); ++n) {
      const auto* tensor = std::get_if<TensorRef>(&params[n]);
      if (tensor != nullptr && spec.params[n].rank() == 0)
        numbers[n] = number_at(tensor->broadcast_to(shape), flat);
    }
    spreads.push_back(spec.spread(numbers));
  }
  return spreads;
}

}  // namespace

DType default_dtype_for(const Distribution& distribution) {
  const Family& family = distribution.family();
  const DType dtype = family.default_dtype();
  if (dtype != DType::f32 || !family.spec().spread) return dtype;
  const detail::DefaultFloatEnv float_env;
  detail::Scratch scratch;
  const auto spreads = sampled_spreads(distribution, scratch);
  f64 widest = 0;
  for (const Spread& spread : spreads) widest = std::max(widest, spread.width);
  for (const Spread& spread : spreads) {
    // Beside much wider ones, an element may well be meant as all but certain.
    if (!is_too_narrow(spread) || spread.width < widest / 16) continue;
    reject(
        "no dtype is given, and the default, f32, cannot tell apart values that lie within {} of "
        "{}; "
        "ask for f64, or i64 for whole numbers, or for f32 itself",
        spread.width, spread.centre);
  }
  return dtype;
}

std::vector<DType> default_dtypes_for(const Distribution& distribution) {
  std::vector<DType> dtypes;
  for (const ResultSpec& result : distribution.family().spec().results) {
    dtypes.push_back(result.default_dtype);
  }
  if (dtypes.empty()) dtypes.push_back(default_dtype_for(distribution));
  return dtypes;
}

Dims default_shape_for(const Distribution& distribution, const FillOptions& options,
                       const KeySource& key) {
  const Family& family = distribution.family();
  const bool spans = family.spans_last_axis();
  if (spans && options.index) return options.index->shape();
  Dims draws = options.index ? options.index->shape() : Dims{};
  std::optional<i64> length;
  for (std::size_t n = 0; n < distribution.params().size(); ++n) {
    const Param& param = family.spec().params[n];
    const auto* tensor = std::get_if<TensorRef>(&distribution.params()[n]);
    if (tensor == nullptr) {
      const Scalar number = *detail::number_in(distribution.params()[n]);
      if (param.optional && number.fits(DType::i64))
        length = static_cast<i64>(number.bits_as(DType::i64));
      continue;
    }
    if (param.extent == Extent::table) continue;
    if (param.rank() > 0 && tensor->rank() > 0) length = tensor->shape().back();
    const std::size_t own_axes = std::max<std::size_t>(param.rank(), spans ? 1 : 0);
    draws = broadcast(draws, first_axes(tensor->shape(), own_axes), param.name);
  }
  if (const auto* keys = std::get_if<TensorRef>(&key)) {
    // Keys match the first axes, where arrays match the last.
    const Dims batch = first_axes(keys->shape(), 1);
    if (draws.size() <= batch.size()) draws = broadcast(draws, batch, "key");
  }
  if (spans && length) draws.push_back(*length);
  return draws;
}

}  // namespace randjit
