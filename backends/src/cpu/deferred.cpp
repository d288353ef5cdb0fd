#include "deferred.hpp"

#include <atomic>
#include <csignal>
#include <mutex>
#include <thread>

#include "../reference/interpreter.hpp"
#include "randjit/core/detail/float_env.hpp"
#include "randjit/core/detail/fork.hpp"

namespace randjit::detail {
namespace {

/// About 5 ms, which is a small part of any compile.
constexpr u64 most_steps = 400'000;

/// One compile at a time runs behind the caller's back. This is its process's generation plus 1, so
/// that a claim from before a fork does not count.
std::atomic<u64> background_claim = 0;

class DeferredKernel final : public Executable,
                             public std::enable_shared_from_this<DeferredKernel> {
 public:
  DeferredKernel(Program program, Compile compile)
      : can_fail_(!program.messages.empty()),
        program_(std::make_shared<const Program>(std::move(program))),
        compile_(std::move(compile)) {}

  void launch(const Launch& launch) const override {
    if (!is_compiled_.load(std::memory_order_acquire)) {
      if (interpreted(launch)) return start_compiling();
      finish_compiling();
    }
    compiled_->launch(launch);
  }

  bool can_fail() const override { return can_fail_; }

  void finish_compiling() const override {
    if (is_compiled_.load(std::memory_order_acquire)) return;
    const ForkBarrier barrier;
    const std::lock_guard lock(compiling_);
    if (compiled_) return;
    const DefaultFloatEnv float_env;
    compiled_ = compile_(*program());
    is_compiled_.store(true, std::memory_order_release);
    const std::lock_guard dropping(holding_);
    program_.reset();
  }

 private:
  /// Null once it is compiled.
  std::shared_ptr<const Program> program() const {
    const ForkBarrier barrier;
    const std::lock_guard lock(holding_);
    return program_;
  }

  bool interpreted(const Launch& launch) const {
    const std::shared_ptr<const Program> source = program();
    if (!source || has_failed_) return false;
    const u64 units = launch.count.x * launch.count.y * launch.count.z * source->cube_dim.units();
    return units <= most_steps / (1 + source->body.size()) &&
           interpret(*source, launch, most_steps);
  }

  void start_compiling() const {
    const u64 claim = fork_generation() + 1;
    if (background_claim.exchange(claim) == claim) return;
    // The thread inherits this mask, and so leaves signals to the host's own.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    try {
      std::thread([kernel = shared_from_this()] { kernel->compile_behind(); }).detach();
    } catch (const std::exception&) {
      has_failed_ = true;
      background_claim = 0;
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }

  void compile_behind() const noexcept {
    try {
      finish_compiling();
    } catch (const std::exception&) {
      has_failed_ = true;
    }
    background_claim = 0;
  }

  bool can_fail_;
  mutable std::mutex holding_;
  mutable std::shared_ptr<const Program> program_;
  Compile compile_;
  mutable std::mutex compiling_;
  mutable std::shared_ptr<const Executable> compiled_;
  mutable std::atomic<bool> is_compiled_ = false;
  /// The next launch then compiles, and can report what is wrong.
  mutable std::atomic<bool> has_failed_ = false;
};

}  // namespace

bool defers_compiles() {
  const char* setting = std::getenv("RANDJIT_WAIT_FOR_COMPILER");
  return setting == nullptr || *setting == '\0' || std::string_view(setting) == "0";
}

std::shared_ptr<const Executable> deferred(Program program, Compile compile) {
  return std::make_shared<DeferredKernel>(std::move(program), std::move(compile));
}

}  // namespace randjit::detail
