#pragma once

#include <memory>

#include "randjit/backends/detail/cuda_driver.hpp"
#include "randjit/core/function_ref.hpp"

namespace randjit::test {

/// A side stream as a framework would make one, on the real driver or the stand-in. It does not
/// wait for the legacy stream unless it is `blocking`, and leaves no context current.
class Stream {
 public:
  Stream(const detail::CudaDriver& driver, int ordinal, bool blocking = false)
      : driver_(driver), ordinal_(ordinal) {
    const u32 non_blocking = blocking ? 0 : 1;
    void* context = nullptr;
    driver.primary_ctx_retain(&context, ordinal);
    driver.ctx_push_current(context);
    call("cuStreamCreate", &handle_, non_blocking);
    driver.ctx_pop_current(&context_);
  }
  ~Stream() {
    release("cuStreamDestroy", handle_);
    driver_.primary_ctx_release.unchecked(ordinal_);
  }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  void* handle() const { return handle_; }
  void* context() const { return context_; }

  /// The work that `enqueue` queues here, captured in the strictest mode, ready to replay.
  std::shared_ptr<void> capture(FunctionRef<void()> enqueue) const {
    void* graph = nullptr;
    void* runnable = nullptr;
    in_context("cuStreamBeginCapture", handle_, detail::cu::CaptureMode::global);
    enqueue();
    in_context("cuStreamEndCapture", handle_, &graph);
    in_context("cuGraphInstantiateWithFlags", &runnable, graph, u64{0});
    release("cuGraphDestroy", graph);
    return {runnable, [this](void* done) { release("cuGraphExecDestroy", done); }};
  }

  void replay(const std::shared_ptr<void>& graph) const {
    in_context("cuGraphLaunch", graph.get(), handle_);
  }

 private:
  template <class... Args>
  void call(const char* name, Args... args) const {
    detail::CudaDriver::Function<Args...>(driver_, name)(args...);
  }

  template <class... Args>
  void in_context(const char* name, Args... args) const {
    void* popped = nullptr;
    driver_.ctx_push_current(context_);
    call(name, args...);
    driver_.ctx_pop_current(&popped);
  }

  void release(const char* name, void* object) const {
    detail::CudaDriver::Function<void*>(driver_, name).unchecked(object);
  }

  const detail::CudaDriver& driver_;
  int ordinal_;
  void* context_ = nullptr;
  void* handle_ = nullptr;
};

}  // namespace randjit::test
