#pragma once

#include <optional>
#include <string>

#include "randjit/core/control.hpp"

// What makes an element invalid. Code states its conditions with `require` wherever it is, and
// whoever stores the element decides when a broken one fails the launch.

namespace randjit::detail {

struct Check {
  Value holds;
  /// With `shown(value)` for each of `values`, of which there are at most `Failure::most_values`.
  std::string message;
  Line values{};
};

/// Stands for the value in a message.
std::string shown(const Value& value);

/// Adds to the innermost `Checks`. With no kernel being traced, it rejects a broken one at once.
void require(Check check);
/// Likewise, but spares the host a message that it does not need.
void require(Value holds, FunctionRef<std::string()> message, std::span<const Value> values = {});

/// Gathers what is required while it lives, out of any branches and loops.
class Checks {
 public:
  Checks();
  ~Checks();
  Checks(const Checks&) = delete;
  Checks& operator=(const Checks&) = delete;

  /// Those so far, in order.
  std::vector<Check> list() const;
  Value hold() const;

  /// Where `counts` is true and a check is broken, runs `on_failure` and fails the launch with the
  /// first such check's message. `element` gives a u64.
  void report(Value counts, FunctionRef<Value()> element, FunctionRef<void()> on_failure) const;

 private:
  friend void require(Check check);
  struct Entry {
    Check check;
    /// If it was made in a nested region: `holds` and then the values.
    std::vector<Var> carried;
  };

  Checks* outer_;
  std::size_t depth_;
  std::vector<Entry> entries_;
};

/// What `trace` requires, which goes no further.
std::vector<Check> checks_of(FunctionRef<void()> trace);

/// Whether the host has the value, as a constant or as an argument of the launch.
bool is_number(const Value& value);

}  // namespace randjit::detail
