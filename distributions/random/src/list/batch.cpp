// A batch is lowered as one dense matrix, and a table then moves each row to its own tensor.

#include "batch.hpp"

#include <algorithm>
#include <bit>

#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/failure.hpp"
#include "randjit/distributions/detail/lower.hpp"
#include "randjit/distributions/detail/prepared_job.hpp"

namespace randjit::detail {
namespace {

/// Made-up addresses lie this far apart, from a placeholder's on.
constexpr u64 stand_in_spacing = u64{1} << 54;
/// A longer tensor gains nothing from company.
constexpr i64 longest_listed = i64{1} << 26;

bool is_dense(const TensorRef& tensor) {
  i64 step = 1;
  for (std::size_t axis = tensor.rank(); axis-- > 0; step *= tensor.shape()[axis]) {
    if (tensor.shape()[axis] != 1 && tensor.strides()[axis] != step) return false;
  }
  return true;
}

bool is_like(const TensorRef& tensor, const TensorRef& out) {
  return tensor.shape() == out.shape() && tensor.place() == out.place() && is_dense(tensor);
}

/// Which of the item's outputs the tensor is, or else how many there are.
std::size_t output_number(const ListItem& item, const TensorRef& tensor) {
  return std::ranges::find(item.outs, tensor.data(), &TensorRef::data) - item.outs.begin();
}

/// Whether a column of f64 gives the sampler what the number itself would.
bool fits_a_column(const Param& param, const ParamValue& value, DType dtype) {
  const auto* number = std::get_if<Scalar>(&value);
  return number != nullptr && is_float(param.type_for(dtype)) &&
         (number->type() == DType::f64 || std::abs(number->real()) < 0x1p24);
}

}  // namespace

void Batch::describe(const ListItem& item, std::vector<u64>& likeness) {
  const FamilySpec& spec = item.distribution->family().spec();
  const TensorRef& out = item.outs[0];
  likeness.clear();
  if (spec.event || out.size() > longest_listed) return;
  // A row idles for as long as the longest one takes, so lengths stay within a factor of 16.
  likeness.assign(
      {item.distribution->family().id(), std::bit_width(static_cast<u64>(out.size()) >> 11) / 4U});
  for (const TensorRef& each : item.outs) {
    if (!is_like(each, out)) return likeness.clear();
    likeness.push_back(static_cast<u64>(each.dtype()));
  }
  for (std::size_t n = 0; n < spec.params.size(); ++n) {
    const ParamValue& value = item.distribution->params()[n];
    if (fits_a_column(spec.params[n], value, out.dtype())) {
      likeness.push_back(value.index());
    } else if (const Scalar* number = number_in(value)) {
      likeness.insert(likeness.end(),
                      {3 + value.index(), static_cast<u64>(number->type()), number->bits()});
    } else {
      const auto& tensor = std::get<TensorRef>(value);
      const bool is_single = tensor.rank() == 0 && tensor.place() == out.place();
      if (spec.params[n].rank() != 0 || !(is_single || is_like(tensor, out)))
        return likeness.clear();
      likeness.insert(likeness.end(), {value.index(), static_cast<u64>(tensor.dtype()),
                                       output_number(item, tensor), tensor.shape() == out.shape()});
    }
  }
}

void Batch::choose_columns() {
  const ListItem& first = *items_[0];
  // Rows any shorter would be turned into columns.
  i64 longest = 16;
  for (const ListItem* item : items_) longest = std::max(longest, item->outs[0].size());
  const auto add = [&](std::size_t number, bool is_param, const TensorRef& tensor,
                       std::size_t place) {
    const u64 address = std::bit_cast<u64>(placeholder({}, {}).data()) + (place * stand_in_spacing);
    const Dims shape{std::ssize(items_), tensor.shape() == first.outs[0].shape() ? longest : 1};
    columns_.push_back({number,
                        is_param,
                        {std::bit_cast<void*>(address), TensorSpec::dense(tensor.dtype(), shape),
                         tensor.place()}});
  };
  add(0, false, first.outs[0], 0);
  const std::span params = first.distribution->params();
  for (std::size_t n = 0; n < params.size(); ++n) {
    if (const auto* tensor = std::get_if<TensorRef>(&params[n])) {
      const std::size_t output = output_number(first, *tensor);
      add(n, true, *tensor, output < first.outs.size() ? output : output + n);
      continue;
    }
    const auto differs = [&](const ListItem* item) {
      return number_in(item->distribution->params()[n])->bits() != number_in(params[n])->bits();
    };
    if (std::ranges::any_of(items_, differs)) varying_.push_back(n);
  }
  for (std::size_t n = 1; n < first.outs.size(); ++n) add(n, false, first.outs[n], n);
}

void Batch::write_table(std::vector<u64>& words) {
  choose_columns();
  first_word_ = words.size();
  for (const ListItem* item : items_) {
    const std::span params = item->distribution->params();
    words.push_back(item->outs[0].size());
    for (const auto& [number, is_param, stand_in] : columns_) {
      const TensorRef& tensor = is_param ? std::get<TensorRef>(params[number]) : item->outs[number];
      const i64 bytes = std::bit_cast<i64>(tensor.data()) - std::bit_cast<i64>(stand_in.data());
      words.push_back(bytes >> std::countr_zero(static_cast<u32>(size_of(tensor.dtype()))));
    }
    for (const std::size_t n : varying_)
      words.push_back(std::bit_cast<u64>(number_in(params[n])->real()));
  }
}

void Batch::run(const Client& client, u64* words, const TensorRef& keys, Engine engine,
                const ListItem* list) const {
  const Distribution& first = *items_[0]->distribution;
  const auto width = static_cast<i64>(1 + columns_.size() + varying_.size());
  const auto column_at = [&](std::size_t column, DType dtype) {
    return TensorRef(words + first_word_ + column, {dtype, {std::ssize(items_), 1}, {width, 1}},
                     client.properties().place);
  };
  std::vector<ParamValue> params(first.params().begin(), first.params().end());
  std::vector<TensorRef> outs;
  std::vector<DType> dtypes;
  for (const auto& [number, is_param, stand_in] : columns_) {
    if (is_param) {
      params[number] = stand_in;
    } else {
      outs.push_back(stand_in);
      dtypes.push_back(stand_in.dtype());
    }
  }
  for (std::size_t n = 0; n < varying_.size(); ++n)
    params[varying_[n]] = column_at(1 + columns_.size() + n, DType::f64);

  Scratch scratch;
  const FillOptions options{.engine = engine};
  Job job = lower(first.family(), params, keys, outs[0], options, scratch, {dtypes});
  declare_more_outputs(job, first.family(), params, std::span(outs).subspan(1));
  for (Walk& walk : job.recipe.walks)
    walk.is_listed = walk.tensor && walk.tensor->data() >= outs[0].data();
  const TensorRef table = column_at(0, DType::u64);
  job.where.list = &table;
  const Dims& shape = outs[0].shape();
  try {
    detail::run(client, job);
  } catch (const InvalidElement& failure) {
    // A GPU reports an earlier call's.
    if (client.properties().place != Place::host()) throw;
    const std::string_view message = failure.what();
    reject("tensor {} of the list: {}This is element {}",
           items_[failure.element() / shape[1]] - list,
           message.substr(0, message.rfind("This is element")), failure.element() % shape[1]);
  }
}

}  // namespace randjit::detail
