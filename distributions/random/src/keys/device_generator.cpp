#include "randjit/distributions/device_generator.hpp"

#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/rehearsal.hpp"
#include "randjit/core/kernel.hpp"

namespace randjit {

DeviceGenerator::DeviceGenerator(const Client& client, const Generator& start)
    : next_key_(client.empty(2 * sizeof(u64))) {
  write(client, start);
  // Loads the steps now, so that they cannot fail after a fill has been queued, or in a capture.
  const Client rehearsal = detail::rehearsal_of(client);
  advance(rehearsal);
  next_key(rehearsal, key());
}

TensorRef DeviceGenerator::key() const { return {next_key_, DType::u64, {2}}; }

// A kernel of its own: inside the fill it would race with units that have yet to read the key.
void DeviceGenerator::advance(const Client& client, u64 calls) {
  static const Kernel step{
      "advance", [](Unit, Out<u64> key, Val<u64> count) { key.store(1, key.load(1) + count); }};
  client.require_reachable(next_key_.place(), "the generator");
  step.launch(client, {}, CubeDim::single(), key(), calls);
}

void DeviceGenerator::next_key(const Client& client, const TensorRef& out) {
  static const Kernel take{"next_key", [](Unit, Out<u64> key, Out<u64> copy) {
                             const Value count = key.load(1);
                             copy.store(0, key.load(0));
                             copy.store(1, count);
                             key.store(1, count + 1);
                           }};
  if (out.dtype() != DType::u64 || out.shape() != Dims{2}) {
    detail::reject("out has dtype {} and shape {}; a key is two u64", name_of(out.dtype()),
                   out.shape().to_string());
  }
  client.require_reachable(next_key_.place(), "the generator");
  client.require_reachable(out.place(), "out");
  take.launch(client, {}, CubeDim::single(), key(), out);
}

Generator DeviceGenerator::read(const Client& client) const {
  return Generator(origin_, client.read<u64>(next_key_)[1] - origin_.s);
}

void DeviceGenerator::write(const Client& client, const Generator& state) {
  const std::array words{state.key().k, state.key().s + state.calls()};
  client.write(next_key_, std::as_bytes(std::span(words)));
  origin_ = state.key();
}

void fill(const Client& client, DeviceGenerator& generator, const Distribution& distribution,
          const TensorRef& out, const FillOptions& options) {
  client.require_reachable(generator.key().place(), "the generator");
  fill(client, generator.key(), distribution, out, options);
  generator.advance(client);
}

}  // namespace randjit
