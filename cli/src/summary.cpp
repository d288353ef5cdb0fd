#include "summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "randjit/distributions/expression.hpp"

namespace randjit::cli {
namespace {

using Wide = long double;

Wide widened(Scalar number) {
  if (number.type() == DType::f64) return number.real();
  return number.type() == DType::i64 ? static_cast<Wide>(static_cast<i64>(number.bits()))
                                     : static_cast<Wide>(number.bits());
}

Wide element(DType dtype, std::span<const std::byte> bytes, std::size_t index) {
  u64 bits = 0;
  std::memcpy(&bits, &bytes[index * size_of(dtype)], size_of(dtype));
  return widened(Scalar::from_bits(dtype, bits));
}

/// The least of 1, 2 or 5 times a power of ten that is at least `width`.
Wide round_width(Wide width) {
  const Wide power = std::pow(Wide{10}, std::floor(std::log10(width)));
  for (const int multiple : {1, 2, 5}) {
    if (multiple * power >= width) return multiple * power;
  }
  return 10 * power;
}

}  // namespace

/// From a sample of the first chunk, without its extremes, so that heavy tails leave a shape.
void Summary::choose_bins(std::span<const std::byte> bytes) {
  constexpr std::size_t sample_size = 50'000;
  constexpr int most_bins = 24;
  const std::size_t count = bytes.size() / size_of(dtype_);
  std::vector<Wide> sample;
  for (std::size_t n = 0; n < count; n += (count / sample_size) | 1) {
    if (const Wide value = element(dtype_, bytes, n); std::isfinite(value)) sample.push_back(value);
  }
  if (sample.empty()) sample.push_back(0);
  std::ranges::sort(sample);
  const Wide low = sample[sample.size() / 200];
  const Wide high = sample[sample.size() - 1 - (sample.size() / 200)];
  const Wide width = (high > low ? high - low : std::abs(low) / 1000) / most_bins;
  width_ = width > (is_float(dtype_) ? 0 : 1) ? round_width(width) : 1;
  low_ = std::floor(low / width_) * width_;
  bins_.resize(static_cast<std::size_t>(std::max<Wide>((high - low_) / width_, 0)) + 3);
}

Samples Summary::of(std::string_view text, const TensorRef& chunk, DType dtype,
                    std::vector<NamedParam> params) {
  params.push_back({"x", chunk});
  return {Key{}, parse_distribution(text, params), chunk.shape(), {dtype}};
}

/// Whole numbers stay exact.
Scalar Summary::as_scalar(Wide value) const {
  if (is_float(dtype_)) return static_cast<f64>(value);
  return value < 0 ? Scalar(static_cast<i64>(std::max<Wide>(value, -0x1p63)))
                   : Scalar(static_cast<u64>(value));
}

void Summary::add(const TensorRef& chunk, std::span<const std::byte> bytes) {
  constexpr std::size_t shown = 6;
  if (chunk.size() == 0) return;
  if (bins_.empty()) choose_bins(bytes);
  const std::size_t count = chunk.size();
  for (std::size_t n = 0; n < count && first_.size() < shown; ++n) {
    first_.push_back(element(dtype_, bytes, n));
  }
  const u64 finite = add_to_bins(chunk);
  if (finite != count) {
    const Samples not_numbers = of("x != x", chunk, DType::boolean);
    const u64 found = reduce(client_, Reduction::sum, not_numbers)[0].values[0].bits();
    not_numbers_ += found;
    infinite_ += count - finite - found;
  }
  for (std::size_t n = 0; finite != 0; ++n) {
    if (const Wide value = element(dtype_, bytes, n); std::isfinite(value)) {
      return add_finite(chunk, finite, value);
    }
  }
}

u64 Summary::add_to_bins(const TensorRef& chunk) {
  std::vector<f64> edges(bins_.size() + 1);
  std::iota(edges.begin(), edges.end(), -1);
  edges.back() = std::numeric_limits<f64>::infinity();
  edges.front() = -edges.back();
  const Samples places = of("where(abs(x) < inf, (x - low) / width, nan)", chunk, DType::f64,
                            {{"low", as_scalar(low_)}, {"width", static_cast<f64>(width_)}});
  const std::vector<u64> counts = count(client_, places, edges)[0];
  std::ranges::transform(bins_, counts, bins_.begin(), std::plus());
  return std::reduce(counts.begin(), counts.end());
}

/// Values that are not finite count as `one_of_them`, and are then taken out again.
void Summary::add_finite(const TensorRef& chunk, u64 count, Wide one_of_them) {
  const auto take = [&](Reduction reduction, const Samples& samples) {
    return widened(reduce(client_, reduction, samples)[0].values[0]);
  };
  const NamedParam other{"other", as_scalar(one_of_them)};
  const Samples finite = of("where(abs(x) < inf, x, other)", chunk,
                            dtype_ == DType::boolean ? DType::u8 : dtype_, {other});
  const Wide least = take(Reduction::min, finite);
  const Wide greatest = take(Reduction::max, finite);
  least_ = std::min(least_, least);
  greatest_ = std::max(greatest_, greatest);

  // In these units no square overflows, and in halves no difference does.
  const f64 unit = least == greatest ? 1 : static_cast<f64>((greatest - least) / 2);
  const Samples offsets =
      of(is_float(dtype_) ? "where(abs(x) < inf, x / 2 - other / 2, 0) / unit * 2"
                          : "(x - other) / unit",
         chunk, DType::f64, {other, {"unit", unit}});
  const Wide all = chunk.size();
  const Wide sum = take(Reduction::sum, offsets);
  const Wide squares =
      (take(Reduction::var, offsets) * all) + (sum * sum * ((1 / all) - (Wide{1} / count)));
  const Wide shift = one_of_them + (sum / count * unit) - mean_;
  const Wide share = static_cast<Wide>(count) / (count + finite_);
  squared_deviations_ +=
      (std::max<Wide>(squares, 0) * unit * unit) + (shift * shift * share * finite_);
  mean_ += shift * share;
  finite_ += count;
}

std::string Summary::exact(Wide value) const {
  if (!is_float(dtype_)) return fmt::format("{:.0f}", value);
  if (dtype_ == DType::f64) return fmt::format("{}", static_cast<f64>(value));
  return fmt::format("{}", static_cast<f32>(value));
}

std::string Summary::label(std::size_t bin) const {
  const auto edge = [&](std::size_t n) {
    const Wide value = (std::round(low_ / width_) + (n - 1)) * width_;
    return is_float(dtype_) ? fmt::format("{:.16g}", value) : exact(value);
  };
  if (bin == 0) return "below " + edge(1);
  if (bin == bins_.size() - 1) return "from " + edge(bin);
  if (!is_float(dtype_) && width_ == 1) return edge(bin);
  return fmt::format("[{}, {})", edge(bin), edge(bin + 1));
}

std::string Summary::histogram() const {
  constexpr Wide longest_bar = 40;
  std::size_t label_width = 0;
  for (std::size_t bin = 0; bin < bins_.size(); ++bin) {
    label_width = std::max(label_width, label(bin).size());
  }
  const u64 most = std::ranges::max(bins_);
  std::string text;
  for (std::size_t bin = 0; bin < bins_.size(); ++bin) {
    if (bins_[bin] == 0 && (bin == 0 || bin == bins_.size() - 1)) continue;
    const std::string bar(std::lround(longest_bar * bins_[bin] / most), '#');
    text += fmt::format("{:>{}}  {:>{}}{}{}\n", label(bin), label_width, bins_[bin],
                        std::to_string(most).size(), bar.empty() ? "" : "  ", bar);
  }
  return text;
}

std::string Summary::to_string() const {
  std::string text = fmt::format("count   {}\n", finite_ + infinite_ + not_numbers_);
  if (first_.empty()) return text;
  text += "first  ";
  for (const Wide value : first_) text += " " + exact(value);
  text += '\n';
  if (not_numbers_ != 0) text += fmt::format("nan     {}\n", not_numbers_);
  if (infinite_ != 0) text += fmt::format("inf     {}\n", infinite_);
  if (finite_ == 0) return text;
  return text + fmt::format("mean    {:.7g}\nstd     {:.7g}\nmin     {}\nmax     {}\n\n{}", mean_,
                            std::sqrt(squared_deviations_ / finite_), exact(least_),
                            exact(greatest_), histogram());
}

}  // namespace randjit::cli
