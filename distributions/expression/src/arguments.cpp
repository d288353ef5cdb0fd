#include "arguments.hpp"

#include <map>
#include "data_tables.hpp"
#include "lower.hpp"
#include "randjit/core/detail/names.hpp"

namespace randjit::expression {
namespace {

ParamValue part_of_tensor(const Argument& slot, const NamedParam& param) {
  const auto* tensor = std::get_if<TensorRef>(&param.value);
  const std::size_t rank = tensor != nullptr ? tensor->rank() : 0;
  if (rank == 0 || (slot.part == Part::table && rank != slot.axis)) {
    detail::reject("{} has {} axes; as a table it must have one for each index",
                   detail::quoted(param.name), rank);
  }
  if (slot.axis >= rank && slot.part != Part::table) return Scalar(0);
  if (slot.part == Part::extent) return Scalar(tensor->shape()[slot.axis]);
  if (slot.part == Part::stride) {
    const i64 stride = tensor->strides()[slot.axis];
    // A dense table spares each element a 64-bit product.
    return slot.axis + 1 == rank && stride == 1 ? ParamValue(Constant{1}) : Scalar(stride);
  }
  if (tensor->size() == 0) {
    detail::reject("{} is empty; a table needs an element", detail::quoted(param.name));
  }
  const Handle memory = tensor->extent();
  const auto size = static_cast<i64>(size_of(tensor->dtype()));
  if (slot.part == Part::origin) {
    return Scalar((std::bit_cast<i64>(tensor->data()) - std::bit_cast<i64>(memory.data())) / size);
  }
  return TensorRef(memory, tensor->dtype(), {static_cast<i64>(memory.size()) / size});
}

ParamValue part_of_data(Part part, const DataTable& data) {
  if (part == Part::table) return data.table;
  if (part == Part::count) return Scalar(data.count);
  return Scalar(part == Part::first ? data.first : data.last);
}

}  // namespace

void require_tables_indexed(const Graph& graph) {
  for (const Node& node : graph.nodes) {
    if (node.op != Node::Op::slot) continue;
    const Argument& slot = graph.slots[node.index];
    const auto is_its_part = [&](const Argument& other) {
      return other.param == slot.param && other.part != Part::whole;
    };
    if (slot.param && slot.part == Part::whole && std::ranges::any_of(graph.slots, is_its_part)) {
      node.where.reject("{0} is a table, so it needs an index wherever it stands, as in {0}[i]",
                        slot.name);
    }
  }
}

Family checked_family(const Family& family, const std::shared_ptr<const Graph>& graph,
                      std::vector<std::shared_ptr<const void>> memory) {
  return family.checked_by(
      [graph, memory = std::move(memory)](std::span<const ParamValue> slots, DType dtype) {
        check_scalars(*graph, slots, dtype);
      });
}

Distribution bind_graph(const Family& family, const std::shared_ptr<const Graph>& graph,
                        std::span<const NamedParam> params) {
  std::map<std::size_t, DataTable> tables;
  std::vector<std::shared_ptr<const void>> memory;
  std::vector<ParamValue> values;
  values.reserve(graph->slots.size());
  for (const Argument& slot : graph->slots) {
    if (slot.data && !tables.contains(*slot.data)) {
      const DataSource& source = graph->data[*slot.data];
      source.where.blame([&] { tables.emplace(*slot.data, build_table(source, params)); });
      memory.push_back(tables.at(*slot.data).memory);
    }
    if (slot.data) {
      values.push_back(part_of_data(slot.part, tables.at(*slot.data)));
    } else if (!slot.param) {
      values.emplace_back(slot.literal);
    } else {
      const NamedParam& param = params[*slot.param];
      values.push_back(slot.part == Part::whole ? param.value : part_of_tensor(slot, param));
    }
  }
  // A Distribution borrows its tensors but holds its family, so that is what owns the tables.
  return (memory.empty() ? family : checked_family(family, graph, std::move(memory)))
      .bind(std::move(values));
}

}  // namespace randjit::expression
