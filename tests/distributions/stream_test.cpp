// The native stream against its definition and Random123's known answers.

#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

#include "randjit/core/kernel.hpp"
#include "randjit/distributions/blocks.hpp"
#include "randjit/distributions/registry.hpp"
#include "support/paths.hpp"
#include "support/sample.hpp"
#include "support/suite.hpp"

namespace randjit {
namespace {

using test::sample_bits;
using Words = std::vector<u32>;
using Block = std::array<u32, 4>;

constexpr Key key{0x0123456789ABCDEF, 0xFEDCBA9876543210};

Block block(const Key& of, u64 number, int rounds = 10) {
  const Block words = of.words();
  return philox4x32<u32>(
      {static_cast<u32>(number), static_cast<u32>(number >> 32), words[2], words[3]},
      {words[0], words[1]}, rounds);
}

Key child(const Key& of, u64 tag, u64 number) {
  return Key::from_words(block(Key::from_words(block(of, (u64{1} << 63) + tag)), number));
}

/// cubek's generator, in plain C++.
u32 step_hybrid(Block& z) {
  z[0] = ((z[0] & 0xFFFFFFFE) << 12) ^ (((z[0] << 13) ^ z[0]) >> 19);
  z[1] = ((z[1] & 0xFFFFFFF8) << 4) ^ (((z[1] << 2) ^ z[1]) >> 25);
  z[2] = ((z[2] & 0xFFFFFFF0) << 17) ^ (((z[2] << 3) ^ z[2]) >> 11);
  z[3] = 1664525 * z[3] + 1013904223;
  return z[0] ^ z[1] ^ z[2] ^ z[3];
}

Block ars(const Block& counter, const Block& words, int rounds) {
  const auto y = ars4x32({counter[0], counter[1], counter[2], counter[3]},
                         {words[0], words[1], words[2], words[3]}, rounds);
  Block result{};
  std::ranges::transform(y, result.begin(), &Value::bits);
  return result;
}

u32 defined_word(Engine engine, u64 position) {
  const u64 number = position / 4;
  if (engine == Engine::threefry2x32_20) {
    const Block own = child(key, 7, 0).words();
    const auto high = static_cast<u32>((number >> 32) + (position % 4 / 2 << 31));
    return threefry2x32<u32>({static_cast<u32>(number), high}, {own[0], own[1]})[position % 2];
  }
  if (engine == Engine::ars4x32_7) {
    const Block words = key.words();
    return ars({static_cast<u32>(number), static_cast<u32>(number >> 32), words[2], words[3]},
               {words[0], words[1], 0, 0}, 7)[position % 4];
  }
  if (engine == Engine::taus_lcg) {
    Block state = block(child(key, 7, 1), number / 2048 * 2048 + number % 64);
    for (u64 n = 0; n < number / 64 % 32 * 4 + position % 4; ++n) step_hybrid(state);
    return step_hybrid(state);
  }
  if (engine == Engine::philox_sfc32) {
    auto [a, b, c, counter] =
        block(key, (u64{1} << 58) ^ ((position / 4096 * 1024) + (position % 64)));
    for (u64 n = 0; n < position / 64 % 64; ++n) {
      std::tie(a, b, c) = std::tuple(b ^ (b >> 9), 9 * c, std::rotl(c, 21) + a + b + counter++);
    }
    return a + b + counter;
  }
  return block(key, number, engine == Engine::philox4x32_7 ? 7 : 10)[position % 4];
}

class Stream : public test::DeviceTest {};
RANDJIT_ON_EVERY_DEVICE(Stream);

TEST_P(Stream, BlockFunctionsGiveRandom123sAnswers) {
  const Kernel hash{
      "hash", [](Unit unit, In<u32> in, Out<u32> out, Comptime<bool> philox, Comptime<int> rounds) {
        const Value i = unit.absolute_pos();
        if (philox) {
          const Line x = in.load_line(i, 6);
          const auto y = philox4x32<Value>({x[0], x[1], x[2], x[3]}, {x[4], x[5]}, rounds);
          out.store_line(i, {y.begin(), y.end()});
        } else {
          const Line x = in.load_line(i, 4);
          const auto y = threefry2x32<Value>({x[0], x[1]}, {x[2], x[3]}, rounds);
          out.store_line(i, {y.begin(), y.end()});
        }
      }};
  const auto vectors =
      nlohmann::json::parse(std::ifstream(test::source_path("tests/vectors/blocks.json")));
  int checked = 0;
  for (const auto& row : vectors["blocks"]) {
    const bool philox = row["function"] == "philox4x32";
    if (!philox && row["function"] != "threefry2x32") continue;
    const int rounds = row["rounds"];
    Words x = row["counter"];
    for (const u32 word : row["key"]) x.push_back(word);
    const Words want = row["output"];
    const Handle in = client().create_from(x);
    const Handle out = client().empty(want.size() * sizeof(u32));
    hash.launch(client(), {1}, {1}, TensorRef(in, DType::u32, {std::ssize(x)}),
                TensorRef(out, DType::u32, {std::ssize(want)}), philox, rounds);
    EXPECT_EQ(client().read<u32>(out), want) << row;
    if (philox) {
      EXPECT_TRUE(std::ranges::equal(
          philox4x32<u32>({x[0], x[1], x[2], x[3]}, {x[4], x[5]}, rounds), want));
    } else {
      EXPECT_TRUE(std::ranges::equal(threefry2x32<u32>({x[0], x[1]}, {x[2], x[3]}, rounds), want));
    }
    ++checked;
  }
  EXPECT_GE(checked, 30);
}

TEST_P(Stream, BitsAreTheEnginesWordsAtAnyPosition) {
  for (const Engine engine : all_engines()) {
    for (const i64 start : {i64{0}, (i64{1} << 34) - 301, (i64{1} << 40) + 8000}) {
      const auto got = sample_bits(client(), key, family("bits")(), DType::u32, {700},
                                   {.engine = engine, .window = Window{{max_elements}, {start}}});
      for (u64 n = 0; n < got.size(); ++n) {
        ASSERT_EQ(got[n], defined_word(engine, start + n))
            << name_of(engine) << " at " << start + n;
      }
    }
  }
}

TEST_P(Stream, FieldsAreLittleEndianAndUniformsTakeTheirTopBits) {
  const auto draw = [&](const char* name, DType dtype) {
    return sample_bits(client(), key, family(name)(), dtype, {64});
  };
  const auto bytes = draw("bits", DType::i8);
  const auto longs = draw("bits", DType::u64);
  const auto singles = draw("uniform", DType::f32);
  const auto doubles = draw("uniform", DType::f64);
  const auto word = [](u64 n) -> u64 { return defined_word(Engine::philox4x32_10, n); };
  for (u64 n = 0; n < 64; ++n) {
    EXPECT_EQ(bytes[n], (word(n / 4) >> (8 * (n % 4))) & 0xFF);
    EXPECT_EQ(longs[n], word(2 * n) | word(2 * n + 1) << 32);
    EXPECT_EQ(singles[n], std::bit_cast<u32>(static_cast<f32>(word(n) >> 8) * 0x1p-24F));
    EXPECT_EQ(doubles[n], std::bit_cast<u64>(static_cast<f64>(longs[n] >> 11) * 0x1p-53));
  }
}

TEST_P(Stream, RetriesReadTheSideStreamOfTheirPositionAndAttempt) {
  const Family odd(
      {.name = "odd", .outcome = Outcome::bits, .sample = sampler([](Draws d) {
                                                  return d.first_accepted([](Draws attempt) {
                                                    const Value word = attempt.bits(0, DType::u32);
                                                    return Candidate{word, (word & 1) == 1};
                                                  });
                                                })});
  const Key side = child(key, 3, u64{1} << 32);
  const auto got = sample_bits(client(), key, odd(), DType::u32, {3000});
  for (u64 n = 0; n < got.size(); ++n) {
    u32 want = block(key, (u64{8} << 59) + n / 4)[n % 4];
    for (u64 attempt = 1; want % 2 == 0; ++attempt) want = block({side.k, side.s ^ attempt}, n)[0];
    ASSERT_EQ(got[n], want) << n;
  }
}

TEST(UnitConversions, ReachTheirStatedEnds) {
  const auto at = [](Value (*convert)(Value), DType word, u64 bits) {
    return convert(Value::from_bits(word, bits)).scalar().real();
  };
  EXPECT_EQ(at(to_unit, DType::u32, 0), 0);
  EXPECT_EQ(at(to_unit, DType::u32, ~0ULL), 1 - 0x1p-24);
  EXPECT_EQ(at(to_unit, DType::u64, 0), 0);
  EXPECT_EQ(at(to_unit, DType::u64, ~0ULL), 1 - 0x1p-53);
  EXPECT_EQ(at(to_open_unit, DType::u32, 0), 0x1p-24);
  EXPECT_EQ(at(to_open_unit, DType::u32, ~0ULL), 1 - 0x1p-24);
  EXPECT_EQ(at(to_open_unit, DType::u64, 0), 0x1p-53);
  EXPECT_EQ(at(to_open_unit, DType::u64, ~0ULL), 1 - 0x1p-53);
}

TEST(Keys, MatchTheDesignsVectors) {
  EXPECT_EQ(block(Key::from_seed(42), 0), (Block{0x9ceaf053, 0x77f5493b, 0x12bf50ad, 0x5742b3d7}));
  EXPECT_EQ(Key::from_seed(42).fold_in(1), (Key{0x96553e66d9e91878, 0x18f506e5ba2d8a1c}));
  EXPECT_EQ(key.split(3)[2], child(key, 0, 2));
  EXPECT_EQ(key.fold_in("ab"), child(child(key, 6, 2), 6, 0x6261));
}

TEST(Keys, DifferForNamesThatDifferOnlyInPadding) {
  using namespace std::string_view_literals;
  std::set<Block> seen{key.words(), key.fold_in(0).words(), key.split(1)[0].words()};
  for (const auto name :
       {""sv, "\0"sv, "a"sv, "a\0"sv, "layer.10"sv, "layer.10\0"sv, "layer.100"sv}) {
    EXPECT_TRUE(seen.insert(key.fold_in(name).words()).second) << name;
  }
}

TEST(Generators, ContinueAfterSaveAndRestore) {
  Generator generator(key, ~u64{0} - 1);
  EXPECT_EQ(generator.next_key(), (Key{key.k, key.s - 2}));
  EXPECT_EQ(Generator::restore(generator.save()).next_key(), (Key{key.k, key.s - 1}));
  EXPECT_EQ(Generator::restore(R"({"version":1,"key":[42,0,1,0],"calls":7})").next_key(),
            (Key{42, 8}));
  EXPECT_REJECTS(Generator::restore(R"({"version":2})"), "version 2", "version 1");
  for (const char* damaged : {"", "[]", R"({"version":1,"key":[42,0,1],"calls":7})",
                              R"({"version":1,"key":[42,0,1,4294967296],"calls":7})",
                              R"({"version":1,"key":[42,0,1,0],"calls":-7})"}) {
    EXPECT_REJECTS(Generator::restore(damaged), "generator state", "four 32-bit words");
  }
}

}  // namespace
}  // namespace randjit
