#include "randjit/core/detail/rehearsal.hpp"

#include "randjit/core/detail/device.hpp"
#include "randjit/core/detail/fail.hpp"

namespace randjit::detail {
namespace {

class IdleKernel final : public Executable {
 public:
  explicit IdleKernel(bool can_fail) : can_fail_(can_fail) {}
  void launch(const Launch& /*launch*/) const override {}
  bool can_fail() const override { return can_fail_; }

 private:
  bool can_fail_;
};

class Rehearsal final : public Device {
 public:
  explicit Rehearsal(Client real) : real_(std::move(real)) {}

  const DeviceProperties& properties() const override { return real_.properties(); }

  std::shared_ptr<const Executable> kernel(const KernelId& id,
                                           FunctionRef<Program()> trace) override {
    return std::make_shared<IdleKernel>(real_.device().kernel(id, trace)->can_fail());
  }

  Handle allocate(std::size_t bytes) override {
    constexpr u64 nowhere = 4096;
    return Handle::borrow(std::bit_cast<void*>(nowhere), bytes, properties().place);
  }
  void write(void* /*to*/, std::span<const std::byte> /*from*/, const Queue& /*queue*/) override {}
  void read(const void* /*from*/, std::span<std::byte> /*to*/, const Queue& /*queue*/) override {
    reject("memory cannot be read while kernels are only being loaded");
  }
  void sync(const Queue& /*queue*/) override {}
  void* mailbox() override { return real_.device().mailbox(); }

 private:
  Client real_;
};

}  // namespace

Client rehearsal_of(const Client& client) { return Client(std::make_shared<Rehearsal>(client)); }

bool is_rehearsal(const Client& client) {
  return dynamic_cast<const Rehearsal*>(&client.device()) != nullptr;
}

}  // namespace randjit::detail
