#pragma once

#include "randjit/core/client.hpp"
#include "randjit/core/function_ref.hpp"

namespace randjit::cli {

/// The launches that some work made. Replaying them leaves out the checks, the tables and the
/// uploads of parameters, as a prepared plan does, but works for any request.
class Recording {
 public:
  /// Runs `work` once, on a client of `client`'s device that finds no kernel in memory.
  Recording(const Client& client, FunctionRef<void(const Client&)> work);

  /// The time that tracing, compiling and loading took.
  f64 compile_seconds() const;
  void replay() const;

 private:
  class Recorder;
  std::shared_ptr<Recorder> recorder_;
};

}  // namespace randjit::cli
