#include "graph.hpp"

#include <algorithm>
#include <cmath>

#include "limits.hpp"
#include "randjit/core/detail/builder.hpp"
#include "terms.hpp"

namespace randjit::expression {
namespace {

using Op = Node::Op;
__extension__ using Wide = __int128;

Wide widened(Scalar whole) {
  return whole.type() == DType::i64 ? Wide{static_cast<i64>(whole.bits())} : Wide{whole.bits()};
}

/// Whole numbers as Python would compute them, so that `2**63 - 1` is exact. None where the
/// operation is another, or the result is past 128 bits.
std::optional<Wide> exactly(std::string_view symbol, std::span<const Wide> x) {
  if (x.size() == 1) return symbol == "-" ? std::optional(-x[0]) : std::nullopt;
  if (symbol == "+") return x[0] + x[1];
  if (symbol == "-") return x[0] - x[1];
  const bool shift = symbol == "<<";
  if ((symbol != "*" && symbol != "**" && !shift) || (symbol != "*" && (x[1] < 0 || x[1] > 127))) {
    return {};
  }
  Wide product = symbol == "**" ? 1 : x[0];
  const Wide factor = shift ? 2 : x[symbol == "*" ? 1 : 0];
  for (Wide times = symbol == "*" ? 1 : x[1]; times > 0; --times) {
    if (__builtin_mul_overflow(product, factor, &product)) return {};
  }
  return product;
}

Scalar narrowed(Wide whole) {
  if (whole == static_cast<i64>(whole)) return static_cast<i64>(whole);
  if (whole == static_cast<u64>(whole)) return static_cast<u64>(whole);
  return static_cast<f64>(whole);
}

Sort result_sort(const Function& function, Sort widest, const Location& where) {
  switch (function.typing) {
    case Typing::real: return Sort::real;
    case Typing::number:
    case Typing::rounding: return std::max(widest, Sort::integer);
    case Typing::comparison:
    case Typing::logic: return Sort::boolean;
    case Typing::bitwise:
    case Typing::shift: break;
  }
  if (widest == Sort::real) {
    where.reject(
        "{} takes integers or booleans, not reals. Cast with int() or bool(), put comparisons in "
        "parentheses, and write a power as **",
        function.name);
  }
  return function.typing == Typing::shift ? Sort::integer : widest;
}

void mark_stored(std::vector<Node>& nodes) {
  std::vector<int> uses(nodes.size());
  for (const Node& node : nodes) {
    for (const Id input : node.inputs) ++uses[input];
  }
  nodes.back().stored = true;
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    const auto pass_on = [&](std::size_t n) {
      Node& input = nodes[node->inputs[n]];
      input.stored = node->stored && uses[node->inputs[n]] == 1;
      input.result = node->op == Op::results ? n : node->result;
    };
    if (node->op == Op::guarded || node->op == Op::proposal) pass_on(0);
    for (std::size_t n = 0; node->op == Op::results && n < node->inputs.size(); ++n) pass_on(n);
    if (node->op == Op::where) {
      pass_on(1);
      pass_on(2);
    }
  }
}

}  // namespace

Id GraphBuilder::add(Node node) {
  for (const Id id : node.inputs) {
    const Node& input = graph_.nodes[id];
    if (input.op == Op::list && node.op != Op::list)
      input.where.reject("a list stands where one value is needed");
    node.random = node.random || input.random;
    if (node.op != Op::proposal && node.op != Op::repeat)
      node.loop = std::max(node.loop, input.loop);
  }
  graph_.nodes.push_back(std::move(node));
  return static_cast<Id>(graph_.nodes.size() - 1);
}

Id GraphBuilder::constant(Scalar number, const Location& where) {
  return add(
      {.op = Op::constant,
       .sort = number.type() == DType::i64 ? Sort::integer : Sort::real,
       .where = where,
       .number = number,
       .fractional = number.real() != std::floor(number.real()) && std::isfinite(number.real())});
}

Id GraphBuilder::slot(Argument slot, const Location& where) {
  graph_.slots.push_back(std::move(slot));
  return add({.op = Op::slot,
              .sort = Sort::real,
              .where = where,
              .index = static_cast<u32>(graph_.slots.size() - 1)});
}

Id GraphBuilder::apply(const Function& function, std::vector<Id> inputs, const Location& where) {
  Sort widest = Sort::boolean;
  bool fractional = function.typing == Typing::real;
  bool constants = true;
  std::vector<Wide> wholes;
  for (const Id id : inputs) {
    const Node& input = graph_.nodes[id];
    widest = std::max(widest, input.sort);
    fractional = fractional || (input.fractional && function.typing == Typing::number);
    constants = constants && input.op == Op::constant;
    if (constants && !is_float(input.number.type())) wholes.push_back(widened(input.number));
  }
  if (wholes.size() == inputs.size()) {
    const detail::DefaultFloatEnv float_env;
    if (const auto whole = exactly(function.name, wholes)) return constant(narrowed(*whole), where);
  }
  if (function.name == "**" && graph_.nodes[inputs[1]].op == Op::constant &&
      graph_.nodes[inputs[1]].number.real() == 2) {
    return apply(find_operator("** 2", 1), {inputs[0]}, where);
  }
  Node node{.op = Op::function,
            .sort = result_sort(function, widest, where),
            .where = where,
            .inputs = std::move(inputs),
            .function = &function,
            .fractional = fractional};
  return constants ? folded(std::move(node)) : add(std::move(node));
}

Id GraphBuilder::folded(Node node) {
  const detail::SuspendTrace on_the_host;
  std::vector<Term> inputs;
  inputs.reserve(node.inputs.size());
  for (const Id id : node.inputs) inputs.push_back(compute(graph_.nodes[id], {}, DType::f64));
  Term term{};
  node.where.blame([&] { term = compute(node, inputs, DType::f64); });
  if (node.sort != Sort::boolean) return constant(term.value.scalar(), node.where);
  return add({.op = Op::constant,
              .sort = Sort::boolean,
              .where = node.where,
              .number = static_cast<i64>(term.value.bits())});
}

Id GraphBuilder::choose(Id condition, Id if_true, Id if_false, const Location& where) {
  const Node& a = graph_.nodes[if_true];
  const Node& b = graph_.nodes[if_false];
  return add({.op = Op::where,
              .sort = std::max(a.sort, b.sort),
              .where = where,
              .inputs = {condition, if_true, if_false},
              .fractional = a.fractional || b.fractional});
}

Id GraphBuilder::cast(DType dtype, Id input, const Location& where) {
  const Sort whole = dtype == DType::boolean ? Sort::boolean : Sort::integer;
  return add({.op = Op::cast,
              .sort = is_float(dtype) ? Sort::real : whole,
              .where = where,
              .inputs = {input},
              .dtype = dtype,
              .fractional = is_float(dtype)});
}

Id GraphBuilder::passed(Id argument, bool whole) {
  const Node node = graph_.nodes[argument];
  const bool literal = node.op == Op::constant && graph_.slots.size() < max_slots;
  if (!literal && (node.op != Op::slot || !whole || slot_of(argument).part != Part::whole))
    return argument;
  Argument passed = literal ? Argument{.literal = node.number, .name = std::string(literal_name)}
                            : graph_.slots[node.index];
  if (whole) passed.type = passed.literal.fits(DType::i64) ? DType::i64 : passed.literal.type();
  return slot(std::move(passed), node.where);
}

std::size_t GraphBuilder::add_data(DataSource source) {
  graph_.data.push_back(std::move(source));
  return graph_.data.size() - 1;
}

std::vector<Id> Graph::results() const {
  if (nodes.back().op != Op::results) return {static_cast<Id>(nodes.size() - 1)};
  if (!has(Op::yield)) return nodes.back().inputs;
  std::vector<Id> yielded;
  for (const Node& node : nodes) {
    if (node.op == Op::yield) yielded.push_back(node.inputs[0]);
  }
  return yielded;
}

Graph GraphBuilder::finish(Id result) {
  std::vector<Node>& nodes = graph_.nodes;
  if (nodes[result].op == Op::list) nodes[result].where.reject("the result cannot be a list");
  std::vector<bool> live(result + 1);
  live[result] = true;
  for (Id id = result + 1; id-- > 0;) {
    for (const Id input : nodes[id].inputs) live[input] = live[input] || live[id];
  }
  Graph graph{.nodes = {}, .slots = {}, .data = graph_.data};
  std::vector<Id> new_ids(live.size());
  std::size_t operations = 0;
  for (Id id = 0; id <= result; ++id) {
    if (!live[id]) continue;
    new_ids[id] = static_cast<Id>(graph.nodes.size());
    Node& node = graph.nodes.emplace_back(std::move(nodes[id]));
    for (Id& input : node.inputs) input = new_ids[input];
    if (!node.inputs.empty() && ++operations > max_operations) {
      node.where.reject("an expression is limited to {} operations", max_operations);
    }
    if (node.op != Op::slot) continue;
    graph.slots.push_back(graph_.slots[node.index]);
    node.index = static_cast<u32>(graph.slots.size() - 1);
  }
  mark_stored(graph.nodes);
  return graph;
}

std::string structure_of(const Graph& graph) {
  std::string key = graph.is_derivative ? "grad\n" : "";
  const auto add_word = [&](std::string_view word) {
    key += fmt::format("{}:", word.size()).append(word);
  };
  for (const Node& node : graph.nodes) {
    key += fmt::format("{} {} {} {} {} {} {} {}", static_cast<int>(node.op),
                       static_cast<int>(node.sort), name_of(node.number.type()), node.number.bits(),
                       node.index, node.loop, node.body, node.dtype ? name_of(*node.dtype) : "");
    for (const Id input : node.inputs) key += fmt::format(" {}", input);
    key += node.moves ? ';' : ',';
    if (node.function != nullptr) add_word(node.function->name);
    if (node.family) add_word(node.family->name());
    for (const std::string& word : node.words) add_word(word);
    key += '\n';
  }
  for (const Argument& slot : graph.slots) {
    add_word(slot.name);
    add_word(name_of(slot.type));
    add_word(std::to_string(static_cast<int>(slot.part)));
  }
  return key;
}

}  // namespace randjit::expression
