// Three layouts of a table. Evenly spaced quantiles are their points alone. Other bins are a guide,
// which narrows a word down to a few of them, and then each one's start and ends. Classes are an
// alias table.

#include "data_tables.hpp"

#include "data.hpp"
#include "limits.hpp"
#include "randjit/core/detail/builder.hpp"
#include "randjit/core/math.hpp"
#include "randjit/distributions/detail/alias.hpp"
#include "randjit/distributions/event.hpp"
#include "randjit/distributions/registry.hpp"

namespace randjit::expression {
namespace {

using Kind = DataSource::Kind;
constexpr u32 words_in_bin = 3;

Value word_at(Value table, Value index) {
  const detail::Run run{.buffer = static_cast<u32>(table.bits()),
                        .length = constant(DType::u32, 0),
                        .checked = false};
  return run.load(index, 1)[0];
}

Value point_at(const Draws& draws, Value table, Value index) {
  return cast(draws.real(), bitcast<f64>(word_at(table, index)));
}

/// The word times the count gives the bin, but for the rounding of the bins' starts.
Value even_bin(const Draws& draws, Value word, Value bins) {
  const Value part = high_half(word) * bins;
  const Value fraction = part + mul_hi(low_half(word), bins);
  const Value guess = mul_hi(high_half(word), bins) + cast<u32>(fraction < part);
  constexpr u32 doubt = 256;
  return draws.hardly_ever(fraction + doubt < 2 * doubt, guess, [&] {
    const auto start = [&](Value bin) {
      return cast<u64>(cast<f64>(bin) / cast<f64>(bins) * 0x1p64);
    };
    const Value reaches_next = guess + 1 < bins && start(guess + 1) <= word;
    return guess + cast<u32>(reaches_next) - cast<u32>(start(guess) > word);
  });
}

Value sample_even(Draws draws, Value table, Value bins, Value first, Value last) {
  const Value bin = even_bin(draws, draws.bits(0, DType::u64), bins);
  return within_bin(draws, point_at(draws, table, bin), point_at(draws, table, bin + 1), first,
                    last, true);
}

template <bool includes_end>
Value sample_guided(Draws draws, Value table, Value bins, Value first, Value last) {
  const Value word = draws.bits(0, DType::u64);
  const Value spare_bits = leading_zeros(bins);
  const Value entry = (high_half(word) >> 1) >> spare_bits;
  const Value guide_size = (u32{1} << 31 >> spare_bits) + 1;
  Var low(low_half(word_at(table, entry)));
  Var high(low_half(word_at(table, entry + 1)));
  loop_while([&] { return low < high; },
             [&] {
               const Value middle = (low + high + 1) / 2;
               const Value reaches = word_at(table, guide_size + (middle * words_in_bin)) <= word;
               low = select(reaches, middle, low);
               high = select(reaches, high, middle - 1);
             });
  const Value bin = guide_size + (low * words_in_bin);
  return within_bin(draws, point_at(draws, table, bin + 1), point_at(draws, table, bin + 2), first,
                    last, includes_end);
}

Value sample_class(Draws draws, Value table, Value classes, Value /*first*/, Value /*last*/) {
  Value word = draws.bits(0, DType::u64);
  // A coordinate's best bits are its first, and the last choose the column.
  if (draws.is_quasi()) word = rotl(word, 64 - leading_zeros(max(cast<u64>(classes), 2) - 1));
  const auto entry = [&](Value column) { return word_at(table, column); };
  return cast<i64>(detail::class_by_alias(word, cast<u64>(classes), entry));
}

Family table_family(std::string name, Outcome outcome, Sampler sample) {
  const bool is_continuous = outcome == Outcome::continuous;
  Family family({.name = std::move(name),
                 .params = {{.name = "table", .raw_tensors = true},
                            positive("count").as(DType::u32),
                            finite("first").as(DType::f64),
                            finite("last").as(DType::f64)},
                 .outcome = outcome,
                 .coordinates = is_continuous ? 2U : 1U,
                 .sample = std::move(sample)});
  if (!is_continuous) return family;
  return family.checked_by([](std::span<const ParamValue> params, DType dtype) {
    require_ends_fit(detail::number_in(params[2])->real(), detail::number_in(params[3])->real(),
                     dtype);
  });
}

template <class Word>
DataTable table_of(std::vector<Word> words, std::size_t count, f64 first, f64 last) {
  const auto memory = std::make_shared<std::vector<Word>>(std::move(words));
  const TensorRef table(memory->data(), TensorSpec::dense(DType::u64, {std::ssize(*memory)}));
  return {table, static_cast<i64>(count), first, last, memory};
}

DataTable guided_table(const Pieces& pieces) {
  std::size_t bins = 0;
  for_each_bin(pieces, [&](const Bin& /*bin*/) { ++bins; });
  const std::size_t entries = std::bit_floor(bins);
  std::vector<u64> words(entries + 1);
  words.reserve(words.size() + (words_in_bin * bins));
  for_each_bin(pieces, [&](const Bin& bin) {
    words.insert(words.end(),
                 {bin.start, std::bit_cast<u64>(bin.low), std::bit_cast<u64>(bin.high)});
  });
  const std::span all = std::span(words).subspan(entries + 1);
  const u64 step = ((u64{1} << 63) / entries) * 2;
  for (std::size_t entry = 0, bin = 0; entry < entries; ++entry) {
    while (bin + 1 < bins && all[(bin + 1) * words_in_bin] <= entry * step) ++bin;
    words[entry] = bin;
  }
  words[entries] = bins - 1;
  const auto first = std::bit_cast<f64>(all[1]);
  const auto last = std::bit_cast<f64>(all.back());
  return table_of(std::move(words), bins, first, last);
}

DataTable alias_table(std::vector<f64> weights, bool are_logits) {
  const FamilySpec& spec = family("categorical").spec();
  const Param& param = spec.params[are_logits ? 1 : 0];
  if (weights.empty()) detail::reject("{} is empty; it needs a class", param.name);
  for (std::size_t n = 0; n < weights.size(); ++n) {
    if (param.domain.contains(weights[n])) continue;
    detail::reject("{}[{}] is {}; it must be in {}", param.name, n, weights[n],
                   param.domain.to_string());
  }
  if (are_logits) {
    // The library's own exp gives the same weights on every machine.
    const detail::SuspendTrace on_the_host;
    const f64 largest = std::ranges::max(weights);
    for (f64& logit : weights) {
      logit = std::isinf(logit) ? 0 : exp(constant(DType::f64, logit - largest)).scalar().real();
    }
  }
  std::vector<u64> words(spec.event->table.size(weights.size()));
  try {
    spec.event->table.fill({weights, weights.size(), DType::f64, DType::u64}, words);
  } catch (const Error& error) {
    detail::fail(error.kind(), "{} {}", param.name, error.what());
  }
  return table_of(std::move(words), weights.size(), 0, 0);
}

}  // namespace

const Family& family_for(const DataSource& source) {
  // Never destroyed, like the registry.
  static const auto& all =
      *new std::array{table_family("histogram", Outcome::continuous, sampler(sample_guided<false>)),
                      table_family("quantiles", Outcome::continuous, sampler(sample_guided<true>)),
                      table_family("quantiles", Outcome::continuous, sampler(sample_even)),
                      table_family("categorical", Outcome::discrete, sampler(sample_class))};
  if (source.kind == Kind::histogram) return all[0];
  if (source.kind == Kind::quantiles) return all[source.lists.size() == 2 ? 1 : 2];
  return all[3];
}

DataTable build_table(const DataSource& source, std::span<const NamedParam> params) {
  // Before a long one is read.
  for (const DataSource::List& each : source.lists) {
    if (const auto* param = std::get_if<std::size_t>(&each))
      require_list(params[*param], max_table_points);
  }
  const auto list = [&](std::size_t n) {
    if (n == source.lists.size()) return std::vector<f64>();
    const auto* param = std::get_if<std::size_t>(&source.lists[n]);
    return param != nullptr ? read_list(params[*param], max_table_points)
                            : std::get<std::vector<f64>>(source.lists[n]);
  };
  if (source.kind == Kind::histogram) return guided_table(histogram(list(0), list(1)));
  if (source.kind != Kind::quantiles) return alias_table(list(0), source.kind == Kind::logits);
  Pieces pieces = quantiles(list(0), list(1));
  if (source.lists.size() == 2) return guided_table(pieces);
  const auto [bins, first, last] =
      std::tuple(pieces.points.size() - 1, pieces.points.front(), pieces.points.back());
  return table_of(std::move(pieces.points), bins, first, last);
}

}  // namespace randjit::expression
