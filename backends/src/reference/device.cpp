#include "../backends.hpp"
#include "../host_device.hpp"
#include "interpreter.hpp"

namespace randjit::detail {
namespace {

class InterpretedKernel final : public Executable {
 public:
  explicit InterpretedKernel(Program program) : program_(std::move(program)) {}

  void launch(const Launch& launch) const override { interpret(program_, launch); }
  bool can_fail() const override { return !program_.messages.empty(); }

 private:
  Program program_;
};

class ReferenceDevice final : public HostDevice {
 public:
  ReferenceDevice() : HostDevice("reference", "an interpreter that defines the IR; slow") {}

 private:
  std::shared_ptr<const Executable> compile(const Source& source) override {
    return std::make_shared<InterpretedKernel>(source.program());
  }
};

}  // namespace

std::shared_ptr<Device> make_reference_device() { return std::make_shared<ReferenceDevice>(); }

}  // namespace randjit::detail
