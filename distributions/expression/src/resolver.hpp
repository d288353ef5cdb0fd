#pragma once

#include <map>
#include <set>

#include "graph.hpp"
#include "randjit/distributions/expression.hpp"
#include "syntax.hpp"

namespace randjit::expression {

/// A Definition, parsed.
struct NamedFamily {
  std::string name;
  std::vector<std::string> params;
  std::vector<std::optional<Scalar>> defaults;
  std::vector<Syntax> constraints;
  Syntax body;
};

std::vector<NamedFamily> parse_definitions(std::span<const Definition> definitions);

/// Each parameter's argument. Those from number `required` on may be null.
std::vector<const Syntax*> match(const Syntax& call, const std::vector<std::string_view>& params,
                                 std::size_t required);

/// The lists that were read from parameters, by position.
using ParamLists = std::map<std::size_t, std::vector<f64>>;

/// Turns syntax into a graph. Draws are numbered as it goes: arguments first, in the order of
/// their function's signature.
class Resolver {
 public:
  /// If it `bakes_data`, the lists that parameters hold are compiled in, as written ones are.
  Resolver(std::span<const NamedParam> params, std::span<const NamedFamily> families,
           bool bakes_data = false);

  /// A whole text, which unlike a value may have several results, or yield a path.
  Id program(const Syntax& syntax);

  Id value(const Syntax& syntax);
  GraphBuilder& graph() { return graph_; }

  /// The built-in family that `name` means, unless a named family hides it.
  const Family* built_in(std::string_view name) const;
  /// Whether `name` is a distribution that is not built in, so can stand alone with `params`.
  bool is_own_distribution(std::string_view name) const;
  /// The built-in and the named families, and the distributions given as data.
  std::vector<std::string_view> distribution_names() const;

  /// The position of the parameter that `name` means.
  std::optional<std::size_t> find_param(std::string_view name) const;
  bool is_used(std::size_t param) const { return param_nodes_[param].has_value(); }
  const ParamLists& param_lists() const { return param_lists_; }
  /// The parameters that are read whole, and so do not broadcast.
  const std::set<std::size_t>& whole_params() const { return whole_params_; }

 private:
  using Scope = std::map<std::string, Id>;
  /// For each parameter its argument, or null.
  using Arguments = std::vector<const Syntax*>;

  Id resolve(const Syntax& syntax);
  Id name(const Syntax& syntax);
  [[noreturn]] void reject_name(const Syntax& syntax) const;
  Id list(const Syntax& syntax);
  Id chain(const Syntax& syntax);
  Id comparisons(const Syntax& syntax);
  Id choice(const Syntax& condition, const Syntax& if_true, const Syntax& if_false,
            const Location& where);
  Id block(const Syntax& syntax);

  // loops.cpp
  /// What a loop's body has added, and so what must be undone to resolve it again.
  struct Counters {
    u32 loops;
    u32 sites;
    u32 epilogues;
    std::size_t data_points;
  };
  struct OpenLoop {
    Id turn;
    /// The product of its count and those of the loops around it.
    Id turns;
    std::vector<Id> yields{};
  };
  void statement(const Syntax& syntax);
  void loop(const Syntax& syntax);
  std::optional<Id> visible(const Syntax& assignment);
  void yield(const Syntax& syntax);

  // tables.cpp
  Id element(const Syntax& syntax);
  Id length(const Syntax& call);
  /// The position of the parameter that a node is, if it is one.
  std::optional<std::size_t> param_at(Id id) const;
  Id part_of(std::size_t param, Part part, std::size_t axis, const Location& where);
  Id picked(std::span<const Id> choices, Id number, const Location& where);
  Id data(const Syntax& call, bool is_histogram);
  Id categorical(const Syntax& call);
  DataSource::List list_of(Id id, const Syntax& syntax);
  Id draw_from_table(DataSource source, const Family& family);
  std::vector<Id> elements(Id id, const Syntax& syntax);
  std::vector<f64> numbers(Id id, const Syntax& syntax);

  // calls.cpp
  const NamedFamily* find_named(std::string_view name) const;
  Id call(const Syntax& call);
  [[noreturn]] void reject_call(const Syntax& call) const;
  Id built_in_call(const Family& family, const Syntax& call);
  Id named_call(const NamedFamily& family, const Syntax& call);
  Id draw(const Family& family, std::vector<Id> inputs, const Location& where,
          std::vector<std::string> words = {});
  void require_another_draw(const Location& where) const;
  /// The body of the innermost open proposal or loop, or 0.
  u32 current_loop() const {
    return std::max(proposals_.empty() ? 0 : proposals_.back().first,
                    open_loops_.empty() ? 0 : graph_[open_loops_.back().turn].loop);
  }
  u32 next_site(const Location& where);
  Id mixture(const Syntax& call);
  u32 attempts(const Syntax& call);
  Id proposal(const Syntax& call);
  Id stochastic_round(const Syntax& call);

  std::span<const NamedParam> params_;
  std::span<const NamedFamily> families_;
  bool bakes_data_;
  GraphBuilder graph_;
  std::vector<std::optional<Id>> param_nodes_;
  ParamLists param_lists_;

  std::set<std::size_t> whole_params_;
  std::map<std::tuple<std::size_t, Part, std::size_t>, Id> parts_;
  Scope scope_;
  /// Names that only a loop which has ended gave a value.
  std::set<std::string> ended_names_;
  std::vector<OpenLoop> open_loops_;
  /// The outermost loops that yield.
  std::vector<Id> paths_;
  /// The named families being written out. Inside one, the caller's parameters are hidden.
  std::vector<const NamedFamily*> callers_;
  /// The `Node::loop` and the attempts of each open proposal.
  std::vector<std::pair<u32, std::size_t>> proposals_;
  u32 loops_ = 0;
  u32 sites_ = 0;
  u32 epilogues_ = 0;
  std::size_t terms_ = 0;
  std::size_t data_points_ = 0;
  int depth_ = 0;
};

}  // namespace randjit::expression
