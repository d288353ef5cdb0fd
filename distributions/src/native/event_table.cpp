#include "event_table.hpp"

#include <cstring>

#include "randjit/core/detail/float_env.hpp"

namespace randjit::detail {
namespace {

TensorRef without_copies(const TensorRef& tensor, std::size_t own_axes) {
  Dims shape = tensor.shape();
  for (std::size_t axis = 0; axis + own_axes < shape.size(); ++axis) {
    if (tensor.strides()[axis] == 0) shape[axis] = std::min<i64>(shape[axis], 1);
  }
  return tensor.box(Dims::filled(shape.size(), 0), shape);
}

/// Appends, in row-major order, the host elements that start at `first` and run from `axis` on.
void gather(const std::byte* first, const TensorSpec& spec, std::size_t axis,
            std::vector<f64>& numbers) {
  const int size = size_of(spec.dtype);
  for (i64 n = 0; n < spec.shape[axis]; ++n) {
    const std::byte* at = first + (n * spec.strides[axis] * size);
    if (axis + 1 < spec.shape.size()) {
      gather(at, spec, axis + 1, numbers);
      continue;
    }
    u64 bits = 0;
    std::memcpy(&bits, at, size);
    if (spec.dtype == DType::boolean) bits = u64{bits != 0};
    numbers.push_back(Scalar::from_bits(spec.dtype, bits).real());
  }
}

std::vector<f64> read_numbers(const Client& client, const TensorRef& tensor,
                              std::string_view argument) {
  auto* first = static_cast<std::byte*>(tensor.data());
  std::vector<std::byte> copy;
  if (tensor.place() != Place::host()) {
    client.require_reachable(tensor.place(), argument);
    i64 before = 0;
    i64 after = size_of(tensor.dtype());
    for (std::size_t axis = 0; axis < tensor.rank(); ++axis) {
      const i64 reach = (tensor.shape()[axis] - 1) * tensor.strides()[axis];
      (reach < 0 ? before : after) += std::abs(reach) * size_of(tensor.dtype());
    }
    copy.resize(before + after);
    client.read_into(Handle::borrow(first - before, copy.size(), tensor.place()), copy);
    first = copy.data() + before;
  }
  std::vector<f64> numbers;
  numbers.reserve(tensor.size());
  gather(first, tensor.spec(), 0, numbers);
  return numbers;
}

Handle upload(const Client& client, const std::vector<u64>& words, DType type) {
  if (type != DType::f32) return client.create_from(words);
  std::vector<f32> narrow(words.size());
  std::ranges::transform(words, narrow.begin(),
                         [](u64 word) { return static_cast<f32>(std::bit_cast<f64>(word)); });
  return client.create_from(narrow);
}

}  // namespace

EventTable::EventTable(const Family& family, const Param& param, const TensorRef& tensor,
                       DType dtype)
    : spec_(family.spec().event->table),
      param_(param),
      rows_(without_copies(tensor, param.rank())),
      type_(spec_.type.value_or(working_type(dtype))),
      entries_(1 + spec_.size(tensor.shape().back())) {
  Dims shape(std::span(rows_.shape().begin(), rows_.rank() - param.rank()));
  shape.push_back(static_cast<i64>(entries_));
  element_count(shape, "the table's shape");
  strides_ = dense_strides(shape);
  strides_.pop_back();
  for (std::size_t axis = 0; axis < strides_.size(); ++axis) {
    if (shape[axis] == 1) strides_[axis] = 0;
  }
}

Handle EventTable::build(const Client& client) const {
  const DefaultFloatEnv float_env;
  const std::size_t length = rows_.shape().back();
  const std::size_t row_size = param_.rank() == 2 ? length * length : length;
  std::vector<f64> numbers = read_numbers(client, rows_, param_.name);
  const auto row_of = [&](std::size_t row) {
    return std::span(numbers).subspan(row * row_size, row_size);
  };
  std::vector<bool> in_domain(numbers.size() / row_size);
  for (std::size_t row = 0; row < in_domain.size(); ++row) {
    in_domain[row] =
        std::ranges::all_of(row_of(row), [&](f64 x) { return param_.domain.contains(x); });
  }
  if (spec_.convert) spec_.convert(client, param_, numbers, length);

  std::vector<u64> words(in_domain.size() * entries_);
  for (std::size_t row = 0; row < in_domain.size(); ++row) {
    const std::span table = std::span(words).subspan(row * entries_, entries_);
    const TableSource source{row_of(row), length, rows_.dtype(), type_};
    if (in_domain[row] && spec_.fill(source, table.subspan(1))) {
      table[0] = std::bit_cast<u64>(1.0);
    } else {
      std::ranges::fill(table, 0);
    }
  }
  return upload(client, words, type_);
}

}  // namespace randjit::detail
