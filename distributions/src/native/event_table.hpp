#pragma once

#include "randjit/distributions/event.hpp"

namespace randjit::detail {

/// The tables of a vector or matrix parameter, one for each row that its tensor really holds.
class EventTable {
 public:
  /// `tensor` comes from `broadcast_param`. Its memory is not touched here.
  EventTable(const Family& family, const Param& param, const TensorRef& tensor, DType dtype);

  DType type() const { return type_; }
  /// The entries from one table to the next, along each axis that counts draws.
  const Dims& strides() const { return strides_; }

  /// Reads the parameter, waiting for the device if it is there, and puts the tables on the device.
  Handle build(const Client& client) const;

 private:
  const TableSpec& spec_;
  const Param& param_;
  /// Without the copies that broadcasting made.
  TensorRef rows_;
  DType type_;
  std::size_t entries_;
  Dims strides_;
};

}  // namespace randjit::detail
