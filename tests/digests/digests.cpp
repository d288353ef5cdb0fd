#include "digests.hpp"

#define XXH_INLINE_ALL
#include <fmt/ranges.h>
#include <xxhash.h>

#include <fstream>
#include <set>

#include "randjit/core/error.hpp"
#include "randjit/distributions/event.hpp"
#include "randjit/distributions/registry.hpp"
#include "randjit/distributions/request.hpp"
#include "src/functions.hpp"
#include "support/paths.hpp"
#include "support/stream_examples.hpp"

namespace randjit::test {
namespace {

using test::stream_examples;
using test::StreamExample;
using Subjects = std::vector<std::string>;

constexpr u64 seed = 0x243F6A8885A308D3;
constexpr i64 draws = 1000;

Request example_of(const Family& family) {
  Request request{.distribution = family.name(), .dtype = family.default_dtype(), .seed = seed};
  request.shape = family.example_shape(family.spans_last_axis() ? draws / 10 : draws);
  for (const Param& param : family.spec().params) {
    if (param.rank() == 0) {
      request.params.push_back({param.name, param.example});
    } else if (!param.example_array.empty()) {
      request.params.push_back(
          {param.name, ParamArray{Dims::filled(param.rank(), family.spec().event->example_length),
                                  {param.example_array.begin(), param.example_array.end()}}});
    }
  }
  return request;
}

/// A request that leaves out whatever has a default.
std::string with_defaults(const Family& family) {
  Request request = example_of(family);
  request.dtype.reset();
  std::erase_if(request.params, [&](const RequestParam& given) {
    const auto param = std::ranges::find(family.spec().params, given.name, &Param::name);
    return param->default_value.has_value();
  });
  const std::string engine = fmt::format(R"("engine":"{}",)", name_of(request.engine));
  std::string json = request.to_json();
  return json.erase(json.find(engine), engine.size());
}

Subjects native_subjects() {
  Subjects subjects;
  for (const Family& each : registered_families()) {
    subjects.push_back(with_defaults(each));
    Request request = example_of(each);
    for (const Engine engine : all_engines().subspan(1)) {
      request.engine = engine;
      subjects.push_back(request.to_json());
    }
    request.engine = all_engines()[0];
    for (const DType dtype : all_dtypes) {
      request.dtype = dtype;
      if (each.supports(dtype)) subjects.push_back(request.to_json());
    }
  }
  // Fields of each width, at positions where every word of the counter is in use or carries.
  for (const Engine engine : all_engines()) {
    for (const DType dtype : {DType::u8, DType::u16, DType::u32, DType::u64}) {
      for (const i64 start : {(i64{1} << 36) - 499, max_elements - draws}) {
        const Request far{.distribution = "bits",
                          .dtype = dtype,
                          .shape = Dims{draws},
                          .seed = seed,
                          .engine = engine,
                          .global_shape = Dims{max_elements},
                          .start = Dims{start}};
        subjects.push_back(far.to_json());
      }
    }
  }
  return subjects;
}

Subjects expression_subjects() {
  Subjects subjects;
  for (const expression::Function& function : expression::named_functions()) {
    // Arguments of both signs and of magnitudes from about 2^-40 to 2^40, half of them below 1.
    const std::vector<std::string_view> arguments(function.params.size(), "cauchy() ** 3");
    const std::string call = fmt::format("{}({})", function.name, fmt::join(arguments, ", "));
    for (const DType dtype : {DType::f32, DType::f64}) {
      const Request request{
          .distribution = call, .dtype = dtype, .shape = Dims{4 * draws}, .seed = seed};
      subjects.push_back(request.to_json());
    }
  }
  return subjects;
}

Subjects stream_subjects() {
  Subjects subjects;
  std::set<std::pair<std::string, std::string>> seen;
  for (const StreamExample& example : stream_examples()) {
    StreamCall call = example.call;
    // The example's range does not fit every dtype.
    if (call.distribution == "randint") call.params = {{"minval", 1}, {"maxval", 100}};
    const bool first = seen.emplace(call.stream, call.distribution).second;
    const auto& offers = find_stream(call.stream).distributions;
    const auto offer = std::ranges::find(offers, call.distribution, &StreamOffer::name);
    Request request{.distribution = call.distribution, .shape = example.shape, .foreign = call};
    // With no dtype, it pins the default one.
    if (first) subjects.push_back(request.to_json());
    for (const DType dtype : first ? offer->dtypes : std::vector{example.dtype}) {
      request.dtype = dtype;
      subjects.push_back(request.to_json());
    }
  }
  return subjects;
}

Handle run_request(const Client& client, const std::string& json) {
  const RequestedTensor tensor(Request::from_json(json));
  Handle memory = client.empty(element_count(tensor.shape()) * size_of(tensor.dtype()));
  tensor.fill(client, TensorRef(memory, tensor.dtype(), tensor.shape()),
              Dims::filled(tensor.shape().size(), 0));
  return memory;
}

}  // namespace

u64 hash_of(std::span<const std::byte> bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

bool DigestLine::is_long() const {
  return is_request() && element_count(*Request::from_json(subject).shape) > 20 * draws;
}

std::string DigestLine::compute(const Client& client) const try {
  const Handle values = (is_request() ? run_request : run_program)(client, subject);
  return fmt::format("{:016x}", hash_of(client.read<std::byte>(values)));
} catch (const Error& error) {
  if (error.kind() != ErrorKind::invalid_argument) throw;
  return "invalid";
}

std::string DigestTable::path() const {
  return source_path("tests/vectors/digests/" + name + ".txt");
}

std::vector<DigestLine> DigestTable::read() const {
  std::ifstream file(path());
  std::vector<DigestLine> lines;
  for (DigestLine line; file >> line.digest >> std::ws && std::getline(file, line.subject);) {
    lines.push_back(line);
  }
  return lines;
}

Subjects DigestTable::missing() const {
  std::set<std::string> seen;
  for (const DigestLine& line : read()) seen.insert(line.subject);
  Subjects subjects;
  for (const std::string& subject : required()) {
    if (seen.insert(subject).second) subjects.push_back(subject);
  }
  return subjects;
}

const std::vector<DigestTable>& digest_tables() {
  static const std::vector<DigestTable> tables{{"native", native_subjects},
                                               {"expressions", expression_subjects},
                                               {"streams", stream_subjects},
                                               {"programs", program_names}};
  return tables;
}

}  // namespace randjit::test
