#pragma once

#include "randjit/core/function_ref.hpp"
#include "randjit/distributions/event.hpp"

namespace randjit::detail {

/// The tables of a vector or matrix parameter, one for each row that its tensor really holds.
class EventTable {
 public:
  /// `tensor` comes from `broadcast_param`. Its memory is not touched here.
  EventTable(const Family& family, const Param& param, const TensorRef& tensor, DType dtype);

  DType type() const { return type_; }
  std::size_t bytes() const { return row_count() * entries_ * size_of(type_); }
  /// The entries from one table to the next, along each axis that counts draws.
  const Dims& strides() const { return strides_; }

  /// The parameter, without the copies that broadcasting made.
  const TensorRef& rows() const { return rows_; }
  /// As in `categorical: weights`.
  std::string title() const { return family_.name() + ": " + param_.name; }

  /// Puts the tables on the device: in `into`, or else in the queue's scratch memory. Kernels make
  /// them with no wait if the family has such kernels and the parameter is on the GPU, and a row
  /// that is not valid then fails a launch. Otherwise this waits, and rejects such a row.
  Handle build(const Client& client, Handle into = {}) const;

 private:
  std::size_t row_count() const;
  void build_on_device(const Client& client, const Handle& into) const;
  /// A table that `is_fresh` is in use nowhere, and may be left half written.
  void build_on_host(const Client& client, const Handle& into, bool is_fresh) const;
  /// Visits each row's number and numbers, and names the row in an error that `visit` throws.
  void for_each_row(std::span<const f64> numbers,
                    FunctionRef<void(std::size_t, std::span<const f64>)> visit) const;
  void require_in_domain(std::span<const f64> numbers) const;
  /// The place of a row, or of a number, among all of them, as in `[2, 0]`.
  std::string subscript(std::size_t flat, std::size_t rank) const;

  const Family& family_;
  const TableSpec& spec_;
  const Param& param_;
  TensorRef rows_;
  DType type_;
  std::size_t entries_;
  Dims strides_;
};

}  // namespace randjit::detail
