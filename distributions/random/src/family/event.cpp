#include "randjit/distributions/event.hpp"

#include "randjit/core/detail/fail.hpp"

namespace randjit {
namespace {

using detail::reject;

TensorRef broadcast_array(const Family& family, const Param& param, const TensorRef& tensor,
                          Dims shape) {
  const Dims& own = tensor.shape();
  if (own.size() < param.rank() || own[own.size() - param.rank()] != own.back()) {
    reject("{}: {} has shape {}; it must end in {}", family.name(), param.name, own.to_string(),
           param.rank() == 1 ? "an axis that holds the vector" : "two axes of one length");
  }
  if (family.spans_last_axis() && !shape.empty()) shape.pop_back();
  for (std::size_t axis = 0; axis < param.rank(); ++axis) shape.push_back(own.back());
  return tensor.broadcast_to(shape, param.name);
}

}  // namespace

TensorRef detail::broadcast_param(const Family& family, const Param& param, const TensorRef& tensor,
                                  const Dims& shape, const Window* window) {
  if (param.extent == Extent::table) return tensor;
  if (param.rank() > 0) return broadcast_array(family, param, tensor, shape);
  if (!family.spans_last_axis() || tensor.rank() == 0 || shape.empty()) {
    return tensor.broadcast_to(shape, param.name);
  }
  const i64 length = tensor.shape().back();
  if (param.extent == Extent::draw && length > 1 && tensor.strides().back() != 0) {
    reject("{}: {} has shape {}; its last axis must be 1, since a draw has one {}", family.name(),
           param.name, tensor.shape().to_string(), param.name);
  }
  if (window == nullptr || length != window->global_shape.back()) {
    return tensor.broadcast_to(shape, param.name);
  }
  // It covers whole draws, so the window cuts it too.
  Dims start = Dims::filled(tensor.rank(), 0);
  Dims part = tensor.shape();
  start.back() = window->start.back();
  part.back() = shape.back();
  return tensor.box(start, part).broadcast_to(shape, param.name);
}

}  // namespace randjit
