#include "randjit/distributions/random.hpp"

#include <mutex>

#include "randjit/core/detail/fork.hpp"
#include "randjit/distributions/registry.hpp"

namespace randjit {
namespace {

std::mutex mutex;
std::optional<Generator> process_generator;
/// The fork generation in which the system gave the key, if it did.
std::optional<u64> seeded_by_system_in;

void give_back_process_key(const Key& key) {
  const detail::ForkBarrier barrier;
  const std::lock_guard lock(mutex);
  process_generator->give_back(key);
}

Key next_process_key() {
  const detail::ForkBarrier barrier;
  const std::lock_guard lock(mutex);
  // Forked workers that never asked for a seed must not repeat one another.
  const u64 generation = detail::fork_generation();
  if (!process_generator || seeded_by_system_in.value_or(generation) != generation) {
    process_generator.emplace(Key::from_entropy());
    seeded_by_system_in = generation;
  }
  return process_generator->next_key();
}

}  // namespace

void seed(u64 value) {
  const detail::ForkBarrier barrier;
  const std::lock_guard lock(mutex);
  process_generator.emplace(Key::from_seed(value));
  seeded_by_system_in.reset();
}

void fill(const Client& client, const Distribution& distribution, const TensorRef& out,
          const FillOptions& options) {
  detail::require_no_capture(client);
  const Key key = next_process_key();
  try {
    fill(client, key, distribution, out, options);
  } catch (...) {
    give_back_process_key(key);
    throw;
  }
}

void random_uniform(const Client& client, const ParamValue& low, const ParamValue& high,
                    const TensorRef& out) {
  fill(client, family("uniform")(low, high), out);
}

void random_normal(const Client& client, const ParamValue& mean, const ParamValue& std,
                   const TensorRef& out) {
  fill(client, family("normal")(mean, std), out);
}

void random_bernoulli(const Client& client, const ParamValue& p, const TensorRef& out) {
  fill(client, family("bernoulli")(p), out);
}

void random_uniform(const Client& client, Generator& generator, const ParamValue& low,
                    const ParamValue& high, const TensorRef& out) {
  fill(client, generator, family("uniform")(low, high), out);
}

void random_normal(const Client& client, Generator& generator, const ParamValue& mean,
                   const ParamValue& std, const TensorRef& out) {
  fill(client, generator, family("normal")(mean, std), out);
}

void random_bernoulli(const Client& client, Generator& generator, const ParamValue& p,
                      const TensorRef& out) {
  fill(client, generator, family("bernoulli")(p), out);
}

}  // namespace randjit
