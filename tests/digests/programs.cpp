// Frozen values that no request reaches: derived keys, keys and positions in tensors, and what
// users' own families and kernels are built from.

#include <map>

#include "digests.hpp"
#include "randjit/core/math.hpp"
#include "randjit/core/word_math.hpp"
#include "randjit/distributions/expression.hpp"
#include "randjit/distributions/reduce.hpp"
#include "randjit/distributions/registry.hpp"
#include "randjit/distributions/streams/stream.hpp"

namespace randjit::test {
namespace {

using Programs = std::map<std::string, std::function<Handle(const Client&)>>;

constexpr Key key{0x243F6A8885A308D3, 0x13198A2E03707344};
constexpr i64 count = 1000;

Handle filled(const Client& client, const KeySource& source, const Distribution& distribution,
              DType dtype, const FillOptions& options = {}) {
  Handle memory = client.empty(count * size_of(dtype));
  fill(client, source, distribution, TensorRef(memory, dtype, {4, count / 4}), options);
  return memory;
}

void add_keys(Programs& programs) {
  programs["Key::split"] = [](const Client& client) { return client.create_from(key.split(100)); };
  programs["Key::fold_in of numbers"] = [](const Client& client) {
    std::vector<Key> keys{key.fold_in(u64{0})};
    for (int bit = 0; bit < 64; ++bit) keys.push_back(key.fold_in(u64{1} << bit));
    return client.create_from(keys);
  };
  programs["Key::fold_in of names"] = [](const Client& client) {
    using namespace std::string_view_literals;
    constexpr std::string_view name = "layers.0.\0\xFF\x80 attention.weight"sv;
    std::vector<Key> keys;
    for (std::size_t n = 0; n <= name.size(); ++n) keys.push_back(key.fold_in(name.substr(0, n)));
    return client.create_from(keys);
  };
  programs["Generator::next_key across a wrap"] = [](const Client& client) {
    Generator generator({key.k, ~u64{1}});
    return client.create_from(std::array{generator.next_key(), generator.next_key(),
                                         generator.next_key(), generator.next_key()});
  };
  programs["gamma with a key for each row"] = [](const Client& client) {
    const Handle keys = client.create_from(key.split(4));
    return filled(client, TensorRef(keys, DType::u64, {4, 2}), family("gamma")(1.1), DType::f32);
  };
  programs["gamma at an index"] = [](const Client& client) {
    std::vector<i64> positions(count / 4);
    for (std::size_t n = 0; n < positions.size(); ++n) positions[n] = (i64{1} << (n % 62)) + n - 2;
    const Handle index = client.create_from(positions);
    return filled(client, key, family("gamma")(1.1), DType::f32,
                  {.index = TensorRef(index, DType::i64, {count / 4})});
  };
}

Value every_kind(const Draws& draws, u32 first) {
  const Value uniform = draws.unit(first) + draws.open_unit(first + 1);
  const Value bytes = draws.bits(first + 4, DType::u8) ^ draws.bits(first + 5, DType::u8);
  return uniform + draws.exponential(first + 2) + draws.normal(first + 3) +
         (cast(draws.real(), bytes) / 256);
}

/// Draws of every kind on both sides of each change of plane, in and out of loops.
Value numbered_draws(const Draws& draws) {
  const Value looped = draws.first_accepted([](const Draws& attempt) {
    return Candidate{every_kind(attempt, 0), attempt.unit(9) < 0.4};
  });
  return every_kind(draws, 4) + draws.unit(1000) + looped;
}

Value nested_draws(const Draws& draws) {
  const Value second_loop = draws.first_accepted(
      [](const Draws& attempt) { return Candidate{attempt.normal(0), attempt.unit(1) < 0.4}; }, 1);
  const Value refined = draws.refine(
      draws.bits(0, DType::u16) < 0x4000, second_loop,
      [](const Draws& more) { return more.unit(0); }, 2);
  return refined + draws.iteration(constant(DType::u32, 3), 3).unit(0) +
         draws.operand(1).site(2).unit(0) + draws.epilogue(1).unit(0);
}

/// The functions that expressions do not offer.
Value other_math(const Draws& draws) {
  const Value u = draws.open_unit(0);
  const Value word = draws.bits(1, unsigned_of(draws.real()));
  const Line results{log1pmx((2 * u) - 1),  erfcx(1 / u - 1),          stirling_tail(1 / u),
                     log_positive(u),       exp_bounded(80 * u),       erfinv_central(u * 0.999),
                     neg_log_unit(word),    unit_circle(word)[0],      unit_circle(word)[1],
                     horner(u, {1, -2, 3}), box_muller(word, ~word)[0]};
  Value mixed = constant(word.type(), 0);
  for (const Value& result : results) mixed = rotl(mixed, 1) ^ bitcast(word.type(), result);
  // The top bits are folded in and cleared, so that this is never a NaN.
  return bitcast(draws.real(), (mixed ^ (mixed << 2)) >> 2);
}

void add_own_family(Programs& programs, const Family& own, Engine engine) {
  for (const DType dtype : {DType::f32, DType::f64}) {
    const std::string name =
        own.name() + " " + std::string(name_of(dtype)) + " " + std::string(name_of(engine));
    programs[name] = [=](const Client& client) {
      return filled(client, key, own(), dtype, {.engine = engine});
    };
  }
}

void add_reductions(Programs& programs) {
  for (const char* name : {"sum", "var", "argmin"}) {
    programs[std::string("reduce ") + name] = [=](const Client& client) {
      const Samples samples{key, family("normal")(), {3, count + 1}};
      std::vector<u64> words;
      for (const std::optional<i64> axis : {std::optional<i64>(), std::optional<i64>(1)}) {
        const std::vector<Reduced> results = reduce(client, parse_reduction(name), samples, axis);
        std::ranges::transform(results[0].values, std::back_inserter(words), &Scalar::bits);
      }
      return client.create_from(words);
    };
  }
  for (const bool quasi : {false, true}) {
    programs[quasi ? "estimate by Sobol points" : "estimate"] = [=](const Client& client) {
      const Distribution walk =
          parse_distribution("s = uniform()\nfor t in range(3) { s += normal() }\nexp(s)");
      return client.create_from(estimate(client, key, walk, count, {.quasi = quasi}).results[0]);
    };
  }
}

Programs all_programs() {
  Programs programs;
  add_keys(programs);
  add_reductions(programs);
  for (const Engine engine : all_engines()) {
    add_own_family(programs, {"numbered_draws", {}, numbered_draws}, engine);
  }
  add_own_family(programs, {"nested_draws", {}, nested_draws}, Engine::philox4x32_10);
  add_own_family(programs, {"other_math", {}, other_math}, Engine::philox4x32_10);
  programs["gamma on cubek's units"] = [](const Client& client) {
    Handle memory = client.empty(count * sizeof(f32));
    fill(client, {.stream = "cubek", .seed = key.k, .custom = family("gamma")(1.1)},
         TensorRef(memory, DType::f32, {count}));
    return memory;
  };
  return programs;
}

}  // namespace

std::vector<std::string> program_names() {
  std::vector<std::string> names;
  for (const auto& [name, program] : all_programs()) names.push_back(name);
  return names;
}

Handle run_program(const Client& client, const std::string& name) {
  return all_programs().at(name)(client);
}

}  // namespace randjit::test
