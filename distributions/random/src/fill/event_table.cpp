#include "event_table.hpp"

#include "randjit/core/detail/device.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/failure.hpp"
#include "randjit/core/detail/float_env.hpp"
#include "randjit/core/detail/interrupt.hpp"
#include "randjit/core/detail/rehearsal.hpp"

namespace randjit::detail {
namespace {

TensorRef without_copies(const TensorRef& tensor, std::size_t own_axes) {
  Dims shape = tensor.shape();
  for (std::size_t axis = 0; axis + own_axes < shape.size(); ++axis) {
    if (tensor.strides()[axis] == 0) shape[axis] = std::min<i64>(shape[axis], 1);
  }
  return tensor.box(Dims::filled(shape.size(), 0), shape);
}

/// Leading axes that broadcasting added are not the caller's.
TensorRef as_given(const TensorRef& rows, std::size_t own_axes) {
  std::size_t first = 0;
  while (first + own_axes < rows.rank() && rows.strides()[first] == 0) ++first;
  const auto rest = [&](const Dims& dims) {
    return Dims(std::span(dims.begin() + first, dims.size() - first));
  };
  return {rows.data(), {rows.dtype(), rest(rows.shape()), rest(rows.strides())}, rows.place()};
}

std::vector<f64> read_numbers(const Client& client, const TensorRef& tensor) {
  std::vector<Handle> copy;
  return client.to_host(tensor, copy).numbers();
}

void upload(const Client& client, const std::vector<u64>& words, DType type, const Handle& into) {
  std::vector<f32> narrow(type == DType::f32 ? words.size() : 0);
  for (std::size_t n = 0; n < narrow.size(); ++n)
    narrow[n] = static_cast<f32>(std::bit_cast<f64>(words[n]));
  client.write(into, type == DType::f32 ? std::as_bytes(std::span(narrow))
                                        : std::as_bytes(std::span(words)));
}

}  // namespace

EventTable::EventTable(const Family& family, const Param& param, const TensorRef& tensor,
                       DType dtype)
    : family_(family),
      spec_(family.spec().event->table),
      param_(param),
      rows_(without_copies(tensor, param.rank())),
      type_(spec_.type.value_or(working_type(dtype))),
      entries_(spec_.size(tensor.shape().back())) {
  Dims shape(std::span(rows_.shape().begin(), rows_.rank() - param.rank()));
  shape.push_back(static_cast<i64>(entries_));
  element_count(shape, "the table's shape");
  strides_ = dense_strides(shape);
  strides_.pop_back();
  for (std::size_t axis = 0; axis < strides_.size(); ++axis) {
    if (tensor.strides()[axis] == 0) strides_[axis] = 0;
  }
}

std::size_t EventTable::row_count() const {
  return element_count(Dims(std::span(rows_.shape().begin(), rows_.rank() - param_.rank())));
}

std::string EventTable::subscript(std::size_t flat, std::size_t rank) const {
  const std::size_t first = rows_.rank() - as_given(rows_, param_.rank()).rank();
  Dims place = Dims::filled(rank - first, 0);
  for (std::size_t axis = rank; axis-- > first; flat /= rows_.shape()[axis]) {
    place[axis - first] = static_cast<i64>(flat % rows_.shape()[axis]);
  }
  return place.empty() ? "" : place.to_string();
}

void EventTable::require_in_domain(std::span<const f64> numbers) const {
  const auto bad =
      std::ranges::find_if_not(numbers, [&](f64 x) { return param_.domain.contains(x); });
  if (bad == numbers.end()) return;
  reject("{}{} is {}; it must be in {}", title(), subscript(bad - numbers.begin(), rows_.rank()),
         number_text(rows_.dtype(), Scalar(*bad).bits_as(rows_.dtype())),
         param_.domain.to_string());
}

void EventTable::for_each_row(std::span<const f64> numbers,
                              FunctionRef<void(std::size_t, std::span<const f64>)> visit) const {
  const std::size_t length = rows_.shape().back();
  const std::size_t row_size = param_.rank() == 2 ? length * length : length;
  const std::size_t rows = row_count();
  const std::size_t rows_between_polls = 1 + (4096 / row_size);
  for (std::size_t row = 0; row < rows; ++row) {
    if ((row + 1) % rows_between_polls == 0) InterruptPoint::poll();
    try {
      visit(row, numbers.subspan(row * row_size, row_size));
    } catch (const Error& error) {
      fail(error.kind(), "{}{} {}", title(), subscript(row, rows_.rank() - param_.rank()),
           error.what());
    }
  }
}

Handle EventTable::build(const Client& client, Handle into) const {
  const DefaultFloatEnv float_env;
  const bool on_host = rows_.place() == Place::host();
  if (!on_host) client.require_reachable(rows_.place(), param_.name);
  const bool is_fresh = into.size() == 0;
  if (is_fresh) into = client.device().scratch(bytes(), client.queue());
  const bool on_gpu = client.properties().place != Place::host();
  if (spec_.queue && on_gpu && (!on_host || param_.name == spec_.converted)) {
    build_on_device(client, into);
  } else if (!is_rehearsal(client)) {
    build_on_host(client, into, is_fresh);
  }
  return into;
}

void EventTable::build_on_device(const Client& client, const Handle& into) const {
  const TensorRef tables(into, type_, {static_cast<i64>(row_count()), static_cast<i64>(entries_)});
  if (rows_.place() != Place::host())
    return spec_.queue(client, param_, as_given(rows_, param_.rank()), tables);
  const std::vector<f64> numbers = read_numbers(client, rows_);
  require_in_domain(numbers);
  for_each_row(numbers, [&](std::size_t, std::span<const f64> row) { spec_.check_converted(row); });
  const Handle copy = client.device().scratch(numbers.size() * sizeof(f64), client.queue());
  client.write(copy, std::as_bytes(std::span(numbers)));
  spec_.queue(client, param_, {copy, DType::f64, as_given(rows_, param_.rank()).shape()}, tables);
}

void EventTable::build_on_host(const Client& client, const Handle& into, bool is_fresh) const {
  const std::size_t length = rows_.shape().back();
  const bool converts =
      spec_.convert && (spec_.converted.empty() || param_.name == spec_.converted);
  // Fresh memory costs as much as the work, so dense doubles and tables of words are used in place.
  const bool reads_in_place = !converts && rows_.place() == Place::host() &&
                              rows_.spec() == TensorSpec::dense(DType::f64, rows_.shape());
  const bool writes_in_place =
      is_fresh && into.place() == Place::host() && size_of(type_) == sizeof(u64);
  std::vector<f64> copy = reads_in_place ? std::vector<f64>() : read_numbers(client, rows_);
  const std::span numbers(reads_in_place ? static_cast<const f64*>(rows_.data()) : copy.data(),
                          rows_.size());
  require_in_domain(numbers);
  if (converts) spec_.convert(client, param_, copy, length);

  const std::size_t count = row_count() * entries_;
  std::vector<u64> words(writes_in_place ? 0 : count);
  const std::span table(writes_in_place ? static_cast<u64*>(into.data()) : words.data(), count);
  if (writes_in_place) std::ranges::fill(table, 0);
  for_each_row(numbers, [&](std::size_t number, std::span<const f64> row) {
    spec_.fill({row, length, rows_.dtype(), type_}, table.subspan(number * entries_, entries_));
  });
  if (!writes_in_place) upload(client, words, type_, into);
}

}  // namespace randjit::detail
