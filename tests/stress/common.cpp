#include "common.hpp"

#include <cstdlib>
#include <memory>

#include "randjit/core/detail/builder.hpp"
#include "randjit/core/detail/device.hpp"
#include "randjit/core/kernel.hpp"
#include "randjit/distributions/random.hpp"

namespace randjit::test {
namespace {

thread_local u64 allocations_left = 0;
thread_local void (*allocation_action)() = nullptr;

}  // namespace

void Stress::SetUp() {
  std::string pattern = testing::TempDir() + "randjit-XXXXXX";
  ASSERT_NE(mkdtemp(pattern.data()), nullptr);
  scratch_ = pattern;
  cache_ = scratch_ / "cache";
  setenv("RANDJIT_CACHE_DIR", cache_.c_str(), 1);
  unsetenv("RANDJIT_CACHE_BYTES");
}

void Stress::TearDown() { std::filesystem::remove_all(scratch_); }

std::vector<u64> bits_of(const Client& client, const Request& request) {
  const RequestedTensor tensor(request);
  const Handle memory = client.empty(element_count(tensor.shape()) * size_of(tensor.dtype()));
  tensor.fill(client, {memory, tensor.dtype(), tensor.shape()},
              Dims::filled(tensor.shape().size(), 0));
  return read_bits(client, memory, tensor.dtype());
}

std::vector<u64> use_everything(const Client& client) {
  std::vector<u64> made{all_streams().size()};
  for (Request request : {
           Request{.distribution = "abs(uniform(-1, 1))"},
           Request{.distribution = "categorical(logits=[0, 1, 2])"},
           Request{.distribution = "bits", .foreign = StreamCall{"jax_threefry"}},
       }) {
    request.shape = Dims{5};
    const std::vector<u64> bits = bits_of(client, request);
    made.insert(made.end(), bits.begin(), bits.end());
  }
  std::array<f32, 5> unseeded{};
  random_uniform(client, 1, 2, TensorRef::of(unseeded));
  made.push_back(u64{std::ranges::min(unseeded) >= 1});
  return made;
}

bool salted_kernel_works(const Client& client, u32 salt, u64 count) {
  const Kernel add{"add", [salt](Unit unit, Out<u32> out) {
                     out.store(unit.absolute_pos(), cast<u32>(unit.absolute_pos()) + salt);
                   }};
  std::vector<u32> values(count);
  add.launch(client, {count}, {}, TensorRef::of(values));
  u32 expected = salt;
  return std::ranges::all_of(values, [&](u32 value) { return value == expected++; });
}

void crowd_cache(const Client& client, int entries) {
  for (int n = 0; n < entries; ++n) {
    client.device().kernel(detail::KernelId("filler " + std::to_string(detail::unique_id())),
                           [] { return detail::Builder("filler", {}).finish(); });
  }
}

std::vector<u64> from_child(FunctionRef<std::vector<u64>()> compute) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::tmpfile(), std::fclose);
  EXPECT_TRUE(child_passed(start_child([&] {
    const std::vector<u64> words = compute();
    return std::fwrite(words.data(), sizeof(u64), words.size(), file.get()) == words.size() &&
           std::fflush(file.get()) == 0;
  })));
  std::rewind(file.get());
  std::vector<u64> words;
  for (u64 word = 0; std::fread(&word, sizeof word, 1, file.get()) == 1;) words.push_back(word);
  return words;
}

void at_allocation(u64 n, void (*action)()) {
  allocations_left = n;
  allocation_action = action;
}

}  // namespace randjit::test

void* operator new(std::size_t size) {
  using namespace randjit::test;
  if (allocations_left != 0 && --allocations_left == 0) allocation_action();
  if (void* memory = std::malloc(size)) return memory;
  throw std::bad_alloc();
}
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(size);
}
// Out of line, or GCC takes the pair for a mismatch.
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*size*/) noexcept {
  std::free(memory);
}
