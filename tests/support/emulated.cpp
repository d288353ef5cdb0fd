#include "support/emulated.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>

#include "aarch64/protocol.hpp"
#include "randjit/backends/detail/caching_device.hpp"
#include "randjit/backends/detail/cpu.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/distributions/event.hpp"
#include "randjit/distributions/registry.hpp"
#include "support/paths.hpp"
#include "support/spawn.hpp"

namespace randjit::test {
namespace {

using namespace emulation;
using detail::fail;
using detail::Program;
using detail::Queue;

constexpr u64 page = 4096;

/// The runner's process, which ends with this one. Neither code nor data is ever freed.
class Runner {
 public:
  explicit Runner(const std::string& model) {
    const int memory = memfd_create("emulated", MFD_CLOEXEC);
    std::array<int, 2> ends{};
    void* shared =
        mmap(nullptr, code_size + data_size, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    if (shared == MAP_FAILED || ftruncate(memory, code_size + data_size) != 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
      fail(ErrorKind::device, "cannot set up the emulator: {}", std::strerror(errno));
    }
    code_ = static_cast<char*>(shared);
    socket_ = ends[0];
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, ends[1], socket_descriptor);
    posix_spawn_file_actions_adddup2(&files, memory, memory_descriptor);
    const std::string runner = binary_path("aarch64-runner");
    const bool started = std::filesystem::exists(runner) &&
                         start_program({"qemu-aarch64", "-cpu", model, runner}, &files) != 0;
    posix_spawn_file_actions_destroy(&files);
    close(ends[1]);
    close(memory);
    if (!started) fail(ErrorKind::unavailable, "needs qemu-aarch64 and aarch64-linux-gnu-g++");
    imports_ = answer();
  }

  void* allocate(u64 bytes) { return code_ + code_size + take(data_used_, bytes, data_size); }

  u64 offset_of(u64 address) {
    // The one table that the library holds in memory of its own.
    const std::span directions = family("sobol").spec().event->fixed_table(3667);
    if (address == std::bit_cast<u64>(directions.data())) {
      if (directions_ == nullptr) {
        directions_ = std::memcpy(allocate(directions.size_bytes()), directions.data(),
                                  directions.size_bytes());
      }
      address = std::bit_cast<u64>(directions_);
    }
    const u64 offset = address - std::bit_cast<u64>(code_ + code_size);
    if (offset >= data_size) detail::reject("the emulator cannot reach memory of the host's own");
    return offset;
  }

  /// Links `object` against the runner's imports alone, and returns the address of `symbol`.
  u64 load(const std::string& object, const std::string& symbol) {
    const std::string stem = binary_path(fmt::format("emulated-{}", getpid()));
    std::ofstream(stem + ".o") << object;
    std::ofstream(stem + ".ld") << imports_
                                << fmt::format(
                                       "SECTIONS {{ . = {}; .text : {{ QUAD({}) *(.text*) }} "
                                       ".rodata : {{ *(.rodata*) }} }}\n",
                                       code_address + code_used_, symbol);
    if (!program_succeeds(
            {"aarch64-linux-gnu-ld", "-T", stem + ".ld", stem + ".o", "-o", stem + ".elf"}) ||
        !program_succeeds(
            {"aarch64-linux-gnu-objcopy", "-O", "binary", stem + ".elf", stem + ".bin"})) {
      fail(ErrorKind::device, "could not link {}.o", stem);
    }
    const auto size = static_cast<std::streamsize>(std::filesystem::file_size(stem + ".bin"));
    char* image = code_ + take(code_used_, size, code_size);
    std::ifstream(stem + ".bin").read(image, size);
    for (const char* suffix : {".o", ".ld", ".elf", ".bin"}) std::filesystem::remove(stem + suffix);
    u64 address = 0;
    std::memcpy(&address, image, sizeof address);
    return address;
  }

  void run(const Order& order) const {
    send(socket_, &order, sizeof order, MSG_NOSIGNAL);
    answer();
  }

 private:
  static u64 take(u64& used, u64 bytes, u64 capacity) {
    if (bytes + page > capacity - used) fail(ErrorKind::out_of_memory, "the emulator is full");
    return std::exchange(used, used + (((bytes / page) + 1) * page));
  }

  std::string answer() const {
    std::string text;
    for (char letter = 0; recv(socket_, &letter, 1, 0) == 1; text += letter) {
      if (letter == 0) return text;
    }
    fail(ErrorKind::device, "the emulator has stopped");
  }

  char* code_ = nullptr;
  int socket_ = -1;
  u64 code_used_ = 0;
  u64 data_used_ = 0;
  void* directions_ = nullptr;
  std::string imports_;
};

class EmulatedKernel final : public detail::Executable {
 public:
  EmulatedKernel(Runner& runner, const Program& program, const std::string& processor)
      : runner_(runner),
        dim_(program.cube_dim),
        messages_(program.messages),
        failure_(static_cast<detail::Failure*>(runner.allocate(sizeof(detail::Failure)))) {
    order_.failure = runner.offset_of(std::bit_cast<u64>(failure_));
    order_.entry = runner.load(detail::cpu_object(program, processor), program.name);
    order_.cube = emit_llvm(program, detail::cpu_target(processor)).cube;
    order_.argument_count = program.parameters.size();
    for (std::size_t n = 0; n < program.parameters.size(); ++n) {
      order_.is_buffer.at(n) = program.parameters[n].kind != detail::Parameter::Kind::scalar;
    }
  }

  void launch(const detail::Launch& launch) const override {
    Order order = order_;
    for (int axis = 0; axis < 3; ++axis) {
      order.cube_count[axis] = launch.count[axis];
      order.units[axis] = launch.count[axis] * dim_[axis];
    }
    for (std::size_t n = 0; n < launch.arguments.size(); ++n) {
      const u64 word = launch.arguments[n];
      order.arguments[n] = order.is_buffer[n] && word != 0 ? runner_.offset_of(word) : word;
    }
    runner_.run(order);
    if (*failure_) throw detail::InvalidElement(messages_, *failure_);
  }
  bool can_fail() const override { return !messages_.empty(); }

 private:
  Runner& runner_;
  CubeDim dim_;
  std::vector<std::string> messages_;
  const detail::Failure* failure_;
  Order order_{};
};

class EmulatedDevice final : public detail::CachingDevice {
 public:
  // qemu gets the same processor where it has it, so that an instruction too new for it would trap.
  explicit EmulatedDevice(const std::string& processor)
      : processor_(processor),
        properties_{.name = "qemu:" + processor,
                    .description = "AArch64 under qemu",
                    .place = Place::host(),

                    .max_cube_count = {u64{1} << 62, u64{1} << 62, u64{1} << 62}},
        runner_(processor == "neoverse-v2" ? "max" : processor) {}

  const DeviceProperties& properties() const override { return properties_; }
  Handle allocate(std::size_t bytes) override {
    return Handle::borrow(runner_.allocate(bytes), bytes);
  }
  void write(void* to, std::span<const std::byte> from, const Queue& /*queue*/) override {
    std::ranges::copy(from, static_cast<std::byte*>(to));
  }
  void read(const void* from, std::span<std::byte> to, const Queue& /*queue*/) override {
    std::memcpy(to.data(), from, to.size());
  }
  void sync(const Queue& /*queue*/) override {}

 private:
  std::shared_ptr<const detail::Executable> compile(const Source& source) override {
    return std::make_shared<EmulatedKernel>(runner_, source.program(), processor_);
  }

  std::string processor_;
  DeviceProperties properties_;
  Runner runner_;
};

}  // namespace

Client open_emulated(const std::string& processor) {
  static std::map<std::string, std::shared_ptr<EmulatedDevice>> opened;
  std::shared_ptr<EmulatedDevice>& device = opened[processor];
  if (!device) device = std::make_shared<EmulatedDevice>(processor);
  return Client(device);
}

}  // namespace randjit::test
