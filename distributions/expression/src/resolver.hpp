#pragma once

#include <map>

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

/// The lists that were read from parameters, by position.
using ParamLists = std::map<std::size_t, std::vector<f64>>;

/// Turns syntax into a graph. Draws are numbered as it goes: arguments first, in the order of
/// their function's signature.
class Resolver {
 public:
  Resolver(std::span<const NamedParam> params, std::span<const NamedFamily> families);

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

  // calls.cpp
  const NamedFamily* find_named(std::string_view name) const;
  Id call(const Syntax& call);
  [[noreturn]] void reject_call(const Syntax& call) const;
  Id built_in_call(const Family& family, const Syntax& call);
  Id named_call(const NamedFamily& family, const Syntax& call);
  Id draw(const Family& family, std::vector<Id> inputs, const Location& where,
          std::vector<std::string> words = {});
  void require_another_draw(const Location& where) const;
  /// The body of the innermost open proposal, or 0.
  u32 current_loop() const { return proposals_.empty() ? 0 : proposals_.back().first; }
  u32 next_site(const Location& where);
  Id mixture(const Syntax& call);
  Id data(const Syntax& call, bool is_histogram);
  u32 attempts(const Syntax& call);
  Id proposal(const Syntax& call);
  Id stochastic_round(const Syntax& call);
  std::vector<Id> elements(const Syntax& syntax);
  std::vector<f64> numbers(const Syntax& syntax);

  std::span<const NamedParam> params_;
  std::span<const NamedFamily> families_;
  GraphBuilder graph_;
  std::vector<std::optional<Id>> param_nodes_;
  ParamLists param_lists_;

  Scope scope_;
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
