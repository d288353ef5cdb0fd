// Every case and table of tests/vectors/. The digests of large tensors are checked through the
// command line, by test_requests.py.

#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>

#include "common.hpp"
#include "randjit/core/kernel.hpp"
#include "randjit/distributions/request.hpp"
#include "randjit/distributions/streams/cubek.hpp"
#include "randjit/distributions/streams/flash_philox.hpp"
#include "randjit/distributions/streams/jax.hpp"
#include "support/paths.hpp"

namespace randjit {
namespace {

using nlohmann::json;
using test::all_bits;
using Bits = std::vector<u64>;

json table(const std::string& file, const std::string& name) {
  json rows =
      json::parse(std::ifstream(test::source_path("tests/vectors/" + file + ".json"))).at(name);
  EXPECT_FALSE(rows.empty());
  return rows;
}

RequestedTensor tensor_of(const json& row) {
  json request;
  for (const char* field :
       {"stream", "seed", "key", "state", "options", "distribution", "params", "dtype", "shape"}) {
    if (row.contains(field)) request[field] = row[field];
  }
  return RequestedTensor(Request::from_json(request.dump()));
}

void expect_values(const json& row, DType dtype, const Bits& got, const Bits& want) {
  if (row.value("exact", false)) {
    EXPECT_EQ(got, want);
    return;
  }
  ASSERT_EQ(got.size(), want.size());
  const auto real = [&](u64 bits) { return Scalar::from_bits(dtype, bits).real(); };
  for (std::size_t n = 0; n < got.size(); ++n) {
    const u64 scale =
        Scalar(std::max(std::abs(real(want[n])), row.value("ulp_floor", 0.0))).bits_as(dtype);
    const f64 ulp = real(scale + 1) - real(scale);
    EXPECT_NEAR(real(got[n]), real(want[n]), row.at("max_ulp").get<f64>() * ulp) << "at " << n;
  }
}

void expect_state(const json& got, const json& want) {
  if (want.is_array()) {
    EXPECT_EQ(got, want);
    return;
  }
  for (const auto& field : want.items()) EXPECT_EQ(got.at(field.key()), field.value());
}

class Vectors : public test::DeviceTest {
 protected:
  void check_cases(const std::string& file) const {
    for (const json& row : table(file, "cases")) {
      SCOPED_TRACE(file + " case " + row["id"].dump());
      const RequestedTensor tensor = tensor_of(row);
      if (row.contains("next_state")) {
        expect_state(json::parse(tensor.next_state().to_json()), row["next_state"]);
      }
      if (row.contains("bits") && !row.contains("index")) {
        expect_values(row, tensor.dtype(), all_bits(client(), tensor), row["bits"]);
      } else {
        check_large(row, tensor);
      }
    }
  }

  void check_large(const json& row, const RequestedTensor& tensor) const {
    const i64 count = element_count(tensor.shape());
    Bits positions = row.value("index", Bits{});
    Bits want = row.value("bits", Bits{});
    for (std::size_t n = 0; row.contains("first") && n < 8; ++n) {
      positions.insert(positions.end(), {n, count - 8 + n});
      want.insert(want.end(), {row["first"][n].get<u64>(), row["last"][n].get<u64>()});
    }
    ASSERT_FALSE(positions.empty());
    Bits got;
    for (const u64 position : positions) got.push_back(test::bits_at(client(), tensor, position));
    expect_values(row, tensor.dtype(), got, want);

    // The interpreters would take minutes over all of these.
    if ((GetParam() == "reference" || GetParam() == "ptx") && count > 21'000) return;
    const Bits whole = all_bits(client(), tensor);
    for (std::size_t n = 0; n < got.size(); ++n) EXPECT_EQ(whole[positions[n]], got[n]);
    EXPECT_TRUE(GetParam() == "cpu" || whole == all_bits(test::host_client(), tensor));
  }

  /// A `{shape, bits}` entry, copied to the device.
  TensorRef upload(const json& entry) {
    memory_.push_back(client().create_from(entry["bits"].get<std::vector<u32>>()));
    return {memory_.back(), DType::u32, Dims(entry["shape"].get<std::vector<i64>>())};
  }

 private:
  std::vector<Handle> memory_;
};
RANDJIT_ON_EVERY_DEVICE(Vectors);

TEST_P(Vectors, JaxThreefry) { check_cases("jax_threefry"); }
TEST_P(Vectors, PallasPhilox) { check_cases("pallas_philox"); }
TEST_P(Vectors, Xla) { check_cases("xla_rng_bit_generator"); }
TEST_P(Vectors, Iree) { check_cases("iree"); }
TEST_P(Vectors, FlashPhilox) { check_cases("flash_philox"); }
TEST_P(Vectors, Curand) { check_cases("curand_philox"); }
TEST_P(Vectors, TorchCuda) { check_cases("torch_cuda"); }
TEST_P(Vectors, Cubek) { check_cases("cubek"); }
TEST_P(Vectors, NumpyPhilox) { check_cases("numpy_philox"); }

TEST_P(Vectors, ThreefryPrimitive) {
  for (const json& row : table("jax_threefry", "primitive")) {
    const Dims shape(row["y0"]["shape"].get<std::vector<i64>>());
    const Handle y0 = client().empty(element_count(shape) * sizeof(u32));
    const Handle y1 = client().empty(y0.size());
    threefry2x32(client(), upload(row["k0"]), upload(row["k1"]), upload(row["x0"]),
                 upload(row["x1"]), {y0, DType::u32, shape}, {y1, DType::u32, shape});
    EXPECT_EQ(json(client().read<u32>(y0)), row["y0"]["bits"]);
    EXPECT_EQ(json(client().read<u32>(y1)), row["y1"]["bits"]);
  }
}

TEST_P(Vectors, FlashKeyedCallsInAKernel) {
  const Kernel calls{
      "calls", [](Unit /*unit*/, Val<u64> seed, Val<u64> subsequence, Val<u64> offset,
                  Val<u64> before, In<u64> arguments, Out<u32> out) {
        FlashPhilox philox(seed, subsequence, offset);
        const auto store = [&](Value line, const FlashPhilox::Words& words) {
          out.store_line(line, {words.begin(), words.end()});
        };
        repeat(before, [&](Value /*call*/) { philox(); });
        repeat(arguments.len(), [&](Value n) { store(n, philox(arguments.load(n))); });
        store(arguments.len(), philox());
      }};
  for (const json& row : table("flash_philox", "keyed_calls")) {
    const Handle arguments = client().create_from(row["arguments"].get<Bits>());
    const i64 count = std::ssize(row["arguments"]);
    const Handle out = client().empty((count + 1) * 4 * sizeof(u32));
    calls.launch(client(), {}, {}, row["seed"].get<u64>(), row["subsequence"].get<u64>(),
                 row["offset"].get<u64>(), row["plain_calls_before"].get<u64>(),
                 TensorRef(arguments, DType::u64, {count}),
                 TensorRef(out, DType::u32, {count + 1, 4}));
    json want = row["outputs"];
    want.push_back(row["next_plain_call"]);
    EXPECT_EQ(json(client().read<std::array<u32, 4>>(out)), want);
  }
}

TEST(Tables, FlashUniform4) {
  for (const json& row : table("flash_philox", "uniform4")) {
    const std::array<u32, 4> words = row["words"];
    const auto uniforms = uniform4({words[0], words[1], words[2], words[3]});
    for (std::size_t n = 0; n < 4; ++n) EXPECT_EQ(uniforms[n].bits(), row["bits"][n].get<u64>());
  }
}

TEST(Tables, JaxSeeds) {
  for (const char* stream : {"jax_threefry", "pallas_philox"}) {
    for (const json& row : table(stream, "seeds")) {
      EXPECT_EQ(json(jax_key(row["seed"], row["x64"])), row["key"]);
      json seeded{{"stream", stream}, {"distribution", "bits"}, {"shape", {3}}};
      json keyed = seeded;
      seeded.update({{"seed", row["seed"]}, {"options", {{"x64", row["x64"]}}}});
      keyed["key"] = row["key"];
      EXPECT_EQ(all_bits(test::host_client(), tensor_of(seeded)),
                all_bits(test::host_client(), tensor_of(keyed)));
    }
  }
}

TEST(Tables, JaxSplitOnTheHost) {
  int checked = 0;
  for (const json& row : table("jax_threefry", "cases")) {
    if (row["distribution"] != "split" || !row.contains("bits")) continue;
    const auto keys =
        jax_split(row["key"], row["bits"].size() / 2, row["options"]["partitionable"]);
    Bits words;
    for (const JaxKey& key : keys) words.insert(words.end(), key.begin(), key.end());
    EXPECT_EQ(json(words), row["bits"]);
    ++checked;
  }
  EXPECT_GE(checked, 4);
}

TEST(Tables, CubekLaunchSeeds) {
  for (const json& row : table("cubek", "launch_seeds")) {
    for (std::size_t launch = 0; launch < row["launches"].size(); ++launch) {
      EXPECT_EQ(json(cubek_launch_seeds(row["seed"], launch)), row["launches"][launch]);
    }
  }
}

TEST(Tables, CubekGeometry) {
  for (const json& row : table("cubek", "geometry")) {
    const u64 count = row["n"];
    const CubeDim dim = cubek_cube_dim(count, row["plane_size"]);
    const CubeCount grid = cubek_cube_count(count, dim);
    EXPECT_EQ(json({dim.x, dim.y}), row["cube_dim"]);
    EXPECT_EQ(json({grid.x, grid.y}), row["cube_count"]);
    EXPECT_EQ(count - std::min(count, grid.x * grid.y * dim.units() * 128),
              row["unwritten"].get<u64>());
  }
}

}  // namespace
}  // namespace randjit
