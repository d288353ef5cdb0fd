// The AES round and ARS on each way of running them, against FIPS 197 and Random123.

#include <fstream>
#include <nlohmann/json.hpp>

#include "randjit/backends/devices.hpp"
#include "randjit/core/aes.hpp"
#include "randjit/core/kernel.hpp"
#include "randjit/distributions/blocks.hpp"
#include "randjit/distributions/registry.hpp"
#include "support/paths.hpp"
#include "support/sample.hpp"
#include "support/suite.hpp"

namespace randjit {
namespace {

using Words = std::vector<u32>;

Words bits_in(const std::array<Value, 4>& block) {
  Words words(4);
  std::ranges::transform(block, words.begin(), &Value::bits);
  return words;
}

TEST(AesRound, GivesTheFirstAndLastRoundsOfTheStandardsExample) {
  EXPECT_EQ(bits_in(aes_round({0xBEE33D19U, 0x2BE2F4A0U, 0x2A8DC69AU, 0x0848F8E9U},
                              {0x17FEFAA0U, 0xB12C5488U, 0x3939A323U, 0x05766C2AU})),
            (Words{0xF27F9CA4, 0x2B359F68, 0x43EA5B6B, 0x49506A02}));
  EXPECT_EQ(bits_in(aes_round({0x1EF240EBU, 0x84382E59U, 0xE713A18BU, 0xD242C31BU},
                              {0xA8F914D0U, 0x8925EEC9U, 0xC80C3FE1U, 0xA60C63B6U}, true)),
            (Words{0x1D842539, 0xFB09DC02, 0x978511DC, 0x320B6A19}));
}

TEST(Ars, RejectsRoundsThatRandom123LeavesUndefined) {
  EXPECT_REJECTS(ars4x32({0, 0, 0, 0}, {0, 0, 0, 0}, 11), "rounds is 11; it must be from 1 to 10");
}

class Ars : public test::DeviceTest {};
INSTANTIATE_TEST_SUITE_P(Devices, Ars, testing::ValuesIn([] {
                           std::vector<std::string> names = test::suite_devices();
                           names.insert(names.end(), {"as:x86-64-v4", "as:neoverse-v2"});
#if defined(__x86_64__)
                           // AES-NI without VAES, under wide and narrow vectors.
                           names.insert(names.end(), {"cpu:skylake", "cpu:goldmont"});
#endif
                           return names;
                         }()),
                         test::name_from);

TEST_P(Ars, GivesRandom123sAnswers) {
  const Kernel hash{"ars", [](Unit unit, In<u32> in, Out<u32> out, Comptime<int> rounds) {
                      const Line x = in.load_line(unit.absolute_pos(), 8);
                      const auto y =
                          ars4x32({x[0], x[1], x[2], x[3]}, {x[4], x[5], x[6], x[7]}, rounds);
                      out.store_line(unit.absolute_pos(), {y.begin(), y.end()});
                    }};
  const auto vectors =
      nlohmann::json::parse(std::ifstream(test::source_path("tests/vectors/blocks.json")));
  std::map<int, std::pair<Words, Words>> by_rounds;
  for (const auto& row : vectors["blocks"]) {
    if (row["function"] != "ars4x32") continue;
    auto& [x, want] = by_rounds[row["rounds"]];
    for (const u32 word : row["counter"]) x.push_back(word);
    for (const u32 word : row["key"]) x.push_back(word);
    for (const u32 word : row["output"]) want.push_back(word);
  }
  ASSERT_EQ(by_rounds.size(), 4);
  for (const auto& [rounds, rows] : by_rounds) {
    const auto& [x, want] = rows;
    const Handle in = client().create_from(x);
    const Handle out = client().empty(want.size() * sizeof(u32));
    hash.launch(client(), {want.size() / 4}, {1}, TensorRef(in, DType::u32, {std::ssize(x)}),
                TensorRef(out, DType::u32, {std::ssize(want)}), rounds);
    EXPECT_EQ(client().read<u32>(out), want) << rounds;
    EXPECT_EQ(bits_in(ars4x32({x[0], x[1], x[2], x[3]}, {x[4], x[5], x[6], x[7]}, rounds)),
              Words(want.begin(), want.begin() + 4));
  }
}

TEST_P(Ars, WordsMayMeetAVariableThatComesToDifferBetweenUnits) {
  const Kernel mix{"mix", [](Unit unit, Out<u32> out) {
                     const Value x = cast<u32>(unit.absolute_pos());
                     Var salt(DType::u32, 0);
                     repeat(constant(DType::u32, 2), [&](Value turn) {
                       const auto y = aes_round({x, turn, 0, 0}, {1, 2, 3, 4});
                       const Value now = salt;
                       out.store_line(unit.absolute_pos(),
                                      {y[0] ^ now, y[1] ^ now, y[2] ^ now, y[3] ^ now});
                       salt = x * x;
                     });
                   }};
  const Handle out = client().empty(400 * sizeof(u32));
  mix.launch(client(), {100}, {1}, TensorRef(out, DType::u32, {400}));
  const auto got = client().read<u32>(out);
  for (u32 n = 0; n < got.size(); ++n) {
    const u32 x = n / 4;
    ASSERT_EQ(got[n], aes_round({x, 1, 0, 0}, {1, 2, 3, 4})[n % 4].bits() ^ (x * x)) << n;
  }
}

TEST_P(Ars, FillsWithBlocksWholeOrTakenApart) {
  const FillOptions options{.engine = Engine::ars4x32_7, .window = Window{{9999}, {3}}};
  for (const Distribution& each : {family("uniform")(-1, 3), family("uniform")(0, 1e-35),
                                   family("exponential")(), family("normal")()}) {
    const auto on = [&](const Client& device) {
      return test::sample_bits(device, Key{5, 6}, each, DType::f32, {701}, options);
    };
    EXPECT_EQ(on(client()), on(open_device("reference"))) << each.family().name();
  }
}

}  // namespace
}  // namespace randjit
