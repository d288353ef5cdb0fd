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

  /// The proposal that computes this node anew in each attempt, or 0. Inner ones count higher.
  u32 loop = 0;
  /// For a proposal, the `loop` of the nodes inside it.
  u32 body = 0;
  bool random = false;
  /// May have a fraction even when all parameters are whole, so cannot fill an integer dtype.
  bool fractional = false;
  /// Goes to the output as it is, so a draw can keep it inside its support in that dtype.
  bool stored = false;
};

/// How the names of literals' slots start, which no name in a text can.
inline constexpr std::string_view literal_name = "(literal)";

/// Where a launch argument comes from.
struct Argument {
  /// The position among the caller's parameters, or none for a literal.
  std::optional<std::size_t> param{};
  Scalar literal{};
  std::string name{};
  /// How a number is passed.
  DType type = DType::f64;
};

/// An expression with its names resolved and its named families written out. Inputs come before
/// the nodes that read them, and the last node is the result.
struct Graph {
  std::vector<Node> nodes;
  std::vector<Argument> slots;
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

  /// What `result` depends on.
  Graph finish(Id result);

 private:
  Id folded(Node node);

  Graph graph_;
};

/// Equal for graphs that give the same kernel. Literal arguments and places are left out.
std::string structure_of(const Graph& graph);

}  // namespace randjit::expression
