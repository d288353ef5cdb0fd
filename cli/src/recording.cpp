#include "recording.hpp"

#include <fmt/core.h>

#include <functional>

#include "randjit/core/detail/device.hpp"
#include "timing.hpp"

namespace randjit::cli {
namespace {

using detail::Executable;
using detail::Launch;
using detail::Program;
using detail::Queue;
using Launches = std::vector<std::function<void()>>;

class RecordedKernel final : public Executable {
 public:
  RecordedKernel(std::shared_ptr<const Executable> kernel, Launches& launches)
      : kernel_(std::move(kernel)), launches_(launches) {}

  void launch(const Launch& launch) const override {
    const std::vector<u64> arguments(launch.arguments.begin(), launch.arguments.end());
    launches_.emplace_back([kernel = kernel_, arguments, launch] {
      Launch again = launch;
      again.arguments = arguments;
      kernel->launch(again);
    });
    launches_.back()();
  }
  bool can_fail() const override { return kernel_->can_fail(); }

 private:
  std::shared_ptr<const Executable> kernel_;
  Launches& launches_;
};

}  // namespace

class Recording::Recorder final : public detail::Device {
 public:
  explicit Recorder(Client client) : client_(std::move(client)) {}

  const DeviceProperties& properties() const override { return client_.properties(); }

  std::shared_ptr<const Executable> kernel(std::string_view key,
                                           FunctionRef<Program()> trace) override {
    // Kernels are found by key and by text, and two engines may give one text.
    const auto renamed = [&] {
      Program program = trace();
      program.name += suffix_;
      return program;
    };
    std::shared_ptr<const Executable> built;
    compile_seconds += seconds_taken(
        [&] { built = client_.device().kernel(std::string(key) + suffix_, renamed); });
    return std::make_shared<RecordedKernel>(built, launches);
  }

  /// Kept, since the launches point into it.
  Handle allocate(std::size_t bytes) override { return memory_.emplace_back(client_.empty(bytes)); }

  void write(void* to, std::span<const std::byte> from, const Queue& queue) override {
    client_.device().write(to, from, queue);
  }
  void read(const void* from, std::span<std::byte> to, const Queue& queue) override {
    client_.device().read(from, to, queue);
  }
  void sync(const Queue& queue) override { client_.device().sync(queue); }

  f64 compile_seconds = 0;
  Launches launches;

 private:
  Client client_;
  std::string suffix_ = fmt::format("_{}", detail::unique_id());
  std::vector<Handle> memory_;
};

Recording::Recording(const Client& client, FunctionRef<void(const Client&)> work)
    : recorder_(std::make_shared<Recorder>(client)) {
  work(Client(recorder_).on(client.queue().stream).with_threads(client.queue().threads));
  client.sync();
}

f64 Recording::compile_seconds() const { return recorder_->compile_seconds; }

void Recording::replay() const {
  for (const auto& launch : recorder_->launches) launch();
}

}  // namespace randjit::cli
