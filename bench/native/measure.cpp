// Gives a contender its memory and its threads, and has Google Benchmark time it.

#include "measure.hpp"

#include <benchmark/benchmark.h>
#include <fmt/format.h>
#include <pthreadpool.h>
#include <sys/mman.h>

#include <cstring>
#include <fstream>
#include <map>

#include "randjit/backends/devices.hpp"

namespace randjit::bench {
namespace {

bool failed = false;

/// Every contender on a device writes to the same memory. The host's is mapped, in huge pages.
TensorRef output(const Client& client, const TensorSpec& spec) {
  constexpr std::size_t huge_page = 2 << 20;
  static std::map<const void*, std::vector<Handle>> blocks;
  std::size_t elements = 1;
  for (std::size_t axis = 0; axis < spec.shape.size(); ++axis) {
    elements += (spec.shape[axis] - 1) * spec.strides[axis];
  }
  const std::size_t bytes = ceil_div(elements * size_of(spec.dtype), huge_page) * huge_page;
  std::vector<Handle>& own = blocks[&client.device()];
  const bool grows = own.empty() || own.back().size() < bytes + huge_page;
  if (grows) own.push_back(client.empty(bytes + huge_page));
  void* start = own.back().data();
  std::size_t room = own.back().size();
  std::align(huge_page, bytes, start, room);
  if (grows && !client.properties().is_gpu) {
    madvise(start, bytes, MADV_HUGEPAGE);
    std::memset(start, 0, bytes);
  }
  return {start, spec, client.properties().place};
}

Fill in_parts(const Contender& contender, const Client& client, const TensorRef& out, int threads) {
  static pthreadpool* const pool = pthreadpool_create(threads);
  constexpr i64 grain = 1024;
  const i64 rows = out.shape()[0];
  const i64 each = ceil_div(rows, threads * grain) * grain;
  std::vector<Fill> parts;
  for (i64 first = 0; first < rows; first += each) {
    TensorSpec spec = out.spec();
    spec.shape[0] = std::min(each, rows - first);
    const std::size_t offset = first * spec.strides[0] * size_of(spec.dtype);
    parts.push_back(
        contender.prepare(client, {static_cast<std::byte*>(out.data()) + offset, spec}));
  }
  return [parts]() mutable {
    const auto run_part = [](void* all, std::size_t n) { static_cast<Fill*>(all)[n](); };
    // Threads that spun afterwards would take a core from the next contender.
    pthreadpool_parallelize_1d(pool, run_part, parts.data(), parts.size(),
                               PTHREADPOOL_FLAG_YIELD_WORKERS);
  };
}

/// Returns the name of a file of f64 values.
std::string save_sample(const Contender& contender, const TensorRef& out,
                        const std::string& folder) {
  static int saved = 0;
  std::vector<f64> values = out.numbers();
  for (f64& value : values) value = contender.comparable(value);
  const std::string path = fmt::format("{}/{}.f64", folder, saved++);
  std::ofstream file(path, std::ios::binary);
  file.write(reinterpret_cast<const char*>(values.data()), std::ssize(values) * 8);
  if (!file.flush()) throw std::runtime_error(fmt::format("cannot write {}", path));
  return path;
}

/// A benchmark. It is called many times, and is prepared by the first call.
class Timed {
 public:
  Timed(Contender contender, Setting setting)
      : contender_(std::move(contender)), setting_(std::move(setting)) {}

  void operator()(benchmark::State& state) try {
    const Client client = open_device(contender_.device).with_threads(setting_.threads);
    const TensorSpec spec = contender_.layout(setting_.elements);
    if (!fill_) prepare(client, output(client, spec));
    // A GPU is kept busy, and waited for once in a batch.
    const int batch = client.properties().is_gpu ? 20 : 1;
    while (state.KeepRunningBatch(batch)) {
      for (int call = 0; call < batch; ++call) fill_();
      if (batch > 1) client.sync();
    }
    const i64 elements = state.iterations() * element_count(spec.shape);
    state.SetItemsProcessed(elements);
    state.SetBytesProcessed(elements * static_cast<i64>(size_of(spec.dtype)));
    state.SetLabel(sample_);
  } catch (const Absent& why) {
    state.SkipWithError(fmt::format("skipped: {}", why.what()).c_str());
  } catch (const std::exception& error) {
    failed = true;
    state.SkipWithError(error.what());
  }

 private:
  void prepare(const Client& client, const TensorRef& out) {
    constexpr i64 repays_a_thread = 1 << 18;
    const bool splits =
        contender_.is_serial && setting_.threads > 1 && out.size() >= repays_a_thread;
    const Fill fill = splits ? in_parts(contender_, client, out, setting_.threads)
                             : contender_.prepare(client, out);
    fill();
    client.sync();
    if (!setting_.samples.empty() && out.place() == Place::host()) {
      sample_ = save_sample(contender_, out, setting_.samples);
    }
    fill_ = fill;
  }

  Contender contender_;
  Setting setting_;
  Fill fill_;
  std::string sample_;
};

}  // namespace

void enter(const Contender& contender, const Setting& setting) {
  const std::string name = fmt::format("{}/{}/{}/{}", contender.subject, contender.owner,
                                       contender.way, setting.elements);
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the library owns it.
  auto* entered = benchmark::RegisterBenchmark(name.c_str(), Timed(contender, setting));
  if (setting.threads > 1 || open_device(contender.device).properties().is_gpu)
    entered->UseRealTime();
}

bool any_failed() { return failed; }

}  // namespace randjit::bench
