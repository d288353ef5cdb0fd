// Cuts a reduction into launches. Samples that are made a row at a time cannot be folded as they
// are made, so they pass through a block of memory that stays in the caches.

#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/interrupt.hpp"
#include "randjit/distributions/detail/lower.hpp"
#include "randjit/distributions/detail/prepared_job.hpp"
#include "randjit/distributions/detail/reduction.hpp"

namespace randjit::detail {
namespace {

/// Is given a job and the stretch of it that is to be folded.
using UseStretch = FunctionRef<void(const Job&, const Stretch&)>;

class Source {
 public:
  Source(const Client& client, const Samples& samples, std::span<const DType> dtypes, bool is_quasi)
      : client_(client),
        samples_(samples),
        nowhere_(
            placeholder(TensorSpec::dense(dtypes[0], samples.shape), client.properties().place)),
        job_(lower(samples.distribution.family(), samples.distribution.params(), samples.key,
                   nowhere_, samples.options, scratch_, {dtypes, is_quasi})) {
    if (!samples.options.shifts.empty()) reject("shifts are given; a reduction takes none");
  }

  bool makes_rows() const { return static_cast<bool>(job_.recipe.row); }
  KeptTable& tables() { return tables_; }

  /// The samples at one place of the first axis.
  u64 row_size() const { return nowhere_.size() / samples_.shape[0]; }

  /// How many leaves a launch takes, for each of so many places.
  u64 most_leaves(u64 places) const {
    return leaves_in_launch(client_.properties()) / (makes_rows() ? 8 : 1) / places;
  }

  /// If it makes rows, only those from `first` up to `end` on the first axis are made.
  void with_rows(u64 first, u64 end, const Stretch& stretch, UseStretch use) {
    InterruptPoint::poll();
    if (!makes_rows()) return use(job_, stretch);
    Dims start = Dims::filled(samples_.shape.size(), 0);
    Dims box = samples_.shape;
    start[0] = static_cast<i64>(first);
    box[0] = static_cast<i64>(end - first);
    const std::size_t bytes = element_count(box) * size_of(nowhere_.dtype());
    if (block_.size() < bytes) block_ = client_.empty(bytes);
    const TensorRef made(block_, nowhere_.dtype(), box);
    fill_box(made, start);

    const TensorRef out = placeholder(made.spec(), made.place());
    Job reading{Recipe("read"), out};
    reading.recipe.inputs.id().mark_lasting();
    const Slot slot = reading.recipe.each(made, "the samples");
    reading.recipe.element = [slot](const Site& at) { return at[slot]; };
    use(reading, stretch);
  }

 private:
  void fill_box(const TensorRef& out, const Dims& start) {
    const Family& family = samples_.distribution.family();
    const Window whole = samples_.options.window.value_or(Window::whole(samples_.shape));
    const Distribution part =
        with_tensors(samples_.distribution, [&](const TensorRef& tensor, const Param& param) {
          return cut_param(family, param, tensor, samples_.shape, whole, start, out.shape());
        });
    FillOptions options = samples_.options;
    options.window = whole;
    options.window->start[0] += start[0];
    KeySource key = samples_.key;
    if (auto* keys = std::get_if<TensorRef>(&key);
        keys && keys->rank() > 1 && keys->shape()[0] > 1) {
      Dims from = Dims::filled(keys->rank(), 0);
      Dims size = keys->shape();
      from[0] = start[0];
      size[0] = out.shape()[0];
      *keys = keys->box(from, size);
    }
    Scratch scratch;
    run(client_, lower(family, part.params(), key, out, options, scratch),
        {.table = &tables_, .frozen = true});
  }

  const Client& client_;
  const Samples& samples_;
  Scratch scratch_;
  TensorRef nowhere_;
  Job job_;
  KeptTable tables_;
  Handle block_;
};

/// Gives `use` a stretch of the first axis, or of all the samples in row-major order.
void with_leading_stretch(Source& source, const Samples& samples, Stretch stretch, UseStretch use) {
  if (!source.makes_rows()) return source.with_rows(0, 0, stretch, use);
  const u64 per_row = stretch.axis ? 1 : source.row_size();
  const u64 first = stretch.begin / per_row;
  stretch.offset = first * per_row;
  source.with_rows(first, std::min<u64>(ceil_div(stretch.end, per_row), samples.shape[0]), stretch,
                   use);
}

/// For another axis, rows are folded a block at a time, and each gives some of the places.
std::vector<u64> fold_by_blocks(const Client& client, Source& source, const Samples& samples,
                                const Outline& outline, const Stretch& stretch) {
  const u64 rows = samples.shape[0];
  const u64 places = element_count(outline.kept);
  const u64 step = std::max<u64>(source.most_leaves(1) * leaf_size / source.row_size(), 1);
  std::vector<u64> words(outline.folding.fields() * places);
  for (u64 first = 0; first < rows; first += step) {
    source.with_rows(
        first, std::min(first + step, rows), stretch, [&](const Job& job, const Stretch& own) {
          const std::vector<u64> part = fold(client, job, outline.folding, own, source.tables());
          const std::size_t count = part.size() / outline.folding.fields();
          for (std::size_t field = 0; field < outline.folding.fields(); ++field) {
            std::copy_n(&part[field * count], count,
                        &words[(field * places) + (first * (places / rows))]);
          }
        });
  }
  return words;
}

}  // namespace

Forest fold_samples(const Client& client, const Samples& samples, const Outline& outline, u64 begin,
                    u64 end, bool is_quasi) {
  Source source(client, samples, outline.folding.dtypes, is_quasi);
  Forest forest(outline.folding);
  const u64 places = element_count(outline.kept);
  if (places == 0) return forest;
  const bool by_blocks = source.makes_rows() && outline.axis.value_or(0) != 0;
  const u64 most_leaves = by_blocks ? ~u64{0} : source.most_leaves(places);
  for_each_subtree(begin, end, outline.extent, most_leaves, [&](u64 leaf, int level) {
    const Stretch stretch{outline.axis, leaf * leaf_size,
                          std::min((leaf + (u64{1} << level)) * leaf_size, end)};
    Subtree subtree{leaf, level, {}};
    if (by_blocks) {
      subtree.words = fold_by_blocks(client, source, samples, outline, stretch);
    } else {
      with_leading_stretch(source, samples, stretch, [&](const Job& job, const Stretch& own) {
        subtree.words = fold(client, job, outline.folding, own, source.tables());
      });
    }
    forest.add(client, std::move(subtree));
    if (samples.progress) samples.progress(stretch.end - stretch.begin);
  });
  return forest;
}

std::vector<u64> count_samples(const Client& client, const Samples& samples,
                               std::span<const f64> edges, u64 begin, u64 end) {
  constexpr std::size_t most_edges = std::size_t{1} << 27;
  if (edges.size() < 2 || edges.size() > most_edges) {
    reject("edges has {} entries; it must have from 2 to {}", edges.size(), most_edges);
  }
  for (std::size_t n = 0; n < edges.size(); ++n) {
    if (!(edges[n] >= edges[n == 0 ? 0 : n - 1])) {
      reject("edges[{}] is {}; it must be a number, and no less than the one before", n, edges[n]);
    }
  }
  const std::vector<DType> dtypes = dtypes_for(samples.distribution, samples.dtypes);
  Source source(client, samples, dtypes, false);
  std::vector<u64> counts(dtypes.size() * (edges.size() - 1));
  // A launch clears and reads all its counters, so it should do more work than that.
  const u64 step = std::max<u64>(source.most_leaves(1) * 4, counts.size()) * leaf_size;
  for (; begin < end; begin += step) {
    const Stretch stretch{{}, begin, std::min(begin + step, end)};
    with_leading_stretch(source, samples, stretch, [&](const Job& job, const Stretch& own) {
      tally(client, job, own, edges, counts, source.tables());
    });
    if (samples.progress) samples.progress(stretch.end - stretch.begin);
  }
  return counts;
}

}  // namespace randjit::detail
