#pragma once

#include "functions.hpp"
#include "randjit/distributions/family.hpp"
#include "source.hpp"

namespace randjit::expression {

/// An index into `Graph::nodes`.
using Id = u32;

struct Node {
  enum class Op : u8 {
    constant,     ///< `number`.
    slot,         ///< Launch argument `index`.
    list,         ///< The inputs, until a call takes them. No finished graph holds one.
    function,     ///< `function` of the inputs.
    where,        ///< Condition, if true, if false.
    cast,         ///< To `dtype`.
    draw,         ///< `family` with the inputs as parameters, at site `index`.
    round,        ///< Stochastically, to `dtype` or else the output's, by epilogue `index`.
    proposal,     ///< Result and condition, tried `number` times at site `index`. See `loop`.
    requirement,  ///< Invalid unless the first input is true. The rest are for the message.
    guarded,      ///< The first input, made invalid where another is.
    index,        ///< The first input as an index, which must be below the second.
    element,      ///< Of a table, given that, its origin, and then each index and stride.
    turns,        ///< The first input as a loop's count, within the product of the outer counts.
    turn,         ///< The number of the turn, in a loop's body.
    carried,      ///< What a variable holds when a turn starts.
    repeat,       ///< A loop: its count; each variable's `carried`, first and next; the yields.
    final,        ///< What variable `index` of a `repeat` holds after it.
    yield,        ///< The input goes on the path. Its second input is the `turn` of its loop.
    results,      ///< Several results, or the loops that yield a path.
  };
  Op op;
  Sort sort;
  Location where;
  std::vector<Id> inputs{};

  Scalar number{};
  u32 index = 0;
  const Function* function = nullptr;
  std::optional<Family> family{};
  std::optional<DType> dtype{};
  /// What tells a family that is not built in from others; a requirement's message and names.
  std::vector<std::string> words{};

  /// The proposal or loop that computes this node anew each time, or 0. Inner ones count higher.
  u32 loop = 0;
  /// For a proposal or a loop, the `loop` of the nodes inside it.
  u32 body = 0;
  bool random = false;
  /// May have a fraction even when all parameters are whole, so cannot fill an integer dtype.
  bool fractional = false;
  /// Goes to the output as it is, so a draw can keep it inside its support in that dtype.
  bool stored = false;
  /// Which of several outputs that is.
  u32 result = 0;
  /// It has a derivative in the parameter that the graph is differentiated in.
  bool moves = false;
};

/// How the names of literals' slots start, which no name in a text can.
inline constexpr std::string_view literal_name = "(literal)";

enum class Part : u8 {
  whole,
  /// A tensor's memory, as a dense table with one axis, and where its elements lie in that.
  table,
  origin,
  extent,
  stride,
  /// Of data: its table, and these three numbers.
  count,
  first,
  last,
};

/// Where a launch argument comes from.
struct Argument {
  /// The position among the caller's parameters, or none for a literal.
  std::optional<std::size_t> param{};
  Scalar literal{};
  std::string name{};
  /// How a number is passed.
  DType type = DType::f64;
  /// Which part it is of the parameter's tensor, or else of the `data` with that number.
  Part part = Part::whole;
  std::optional<std::size_t> data{};
  /// Of an extent or a stride. For a table, the number of axes that it must have.
  std::size_t axis = 0;
};

/// Tables that the host works out from lists, each time the expression is bound.
struct DataSource {
  enum class Kind : u8 { histogram, quantiles, weights, logits };
  /// A parameter's position, or else numbers that were written out.
  using List = std::variant<std::size_t, std::vector<f64>>;

  Kind kind;
  std::vector<List> lists;
  Location where;
};

/// An expression with its names resolved and its named families written out. Inputs come before
/// the nodes that read them, and the last node is the result.
struct Graph {
  std::vector<Node> nodes;
  std::vector<Argument> slots;
  std::vector<DataSource> data{};
  /// The outputs get the results' derivatives.
  bool is_derivative = false;

  /// The nodes whose values go to the outputs.
  std::vector<Id> results() const;
  bool has(Node::Op op) const { return std::ranges::count(nodes, op, &Node::op) != 0; }
};

/// Adds nodes, working out their sorts and folding constants.
class GraphBuilder {
 public:
  const Node& operator[](Id id) const { return graph_.nodes[id]; }
  const Argument& slot_of(Id id) const { return graph_.slots[graph_.nodes[id].index]; }

  /// Works out `loop`, `random` and `fractional` from the inputs, on top of those given.
  Id add(Node node);
  Id constant(Scalar number, const Location& where);
  Id slot(Argument slot, const Location& where);
  Id apply(const Function& function, std::vector<Id> inputs, const Location& where);
  Id choose(Id condition, Id if_true, Id if_false, const Location& where);
  Id cast(DType dtype, Id input, const Location& where);

  /// `argument` as a distribution gets it. A literal becomes a launch argument, and a number for a
  /// parameter that is `whole` does not pass through f64.
  Id passed(Id argument, bool whole = false);

  /// Returns its number.
  std::size_t add_data(DataSource source);

  /// What `result` depends on.
  Graph finish(Id result);

 private:
  Id folded(Node node);

  Graph graph_;
};

/// Equal for graphs that give the same kernel. Literal arguments and places are left out.
std::string structure_of(const Graph& graph);

}  // namespace randjit::expression
