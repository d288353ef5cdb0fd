#include "randjit/distributions/random.hpp"

#include <mutex>
#include <random>

#include "native/job.hpp"
#include "randjit/core/detail/fork.hpp"
#include "randjit/distributions/registry.hpp"

namespace randjit {
namespace {

std::mutex mutex;
std::optional<Generator> process_generator;
/// The fork generation in which the system gave the key, if it did.
std::optional<u64> seeded_by_system_in;

Key next_process_key() {
  const detail::ForkBarrier barrier;
  const std::lock_guard lock(mutex);
  // Forked workers that never asked for a seed must not repeat one another.
  const u64 generation = detail::fork_generation();
  if (!process_generator || seeded_by_system_in.value_or(generation) != generation) {
    std::random_device system;
    process_generator.emplace(Key::from_words({system(), system(), system(), system()}));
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
  detail::fill_with_next_key(client, [] { return next_process_key(); }, distribution, out, options);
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
