#include "summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "randjit/core/detail/evaluate.hpp"

namespace randjit::cli {
namespace {

using Wide = long double;

Wide element(DType dtype, std::span<const std::byte> bytes, std::size_t index) {
  const auto read = [&]<class T>(T value) {
    std::memcpy(&value, &bytes[index * sizeof value], sizeof value);
    return value;
  };
  switch (dtype) {
    case DType::boolean:
    case DType::u8: return read(u8{});
    case DType::u16: return read(u16{});
    case DType::u32: return read(u32{});
    case DType::u64: return read(u64{});
    case DType::i8: return read(i8{});
    case DType::i16: return read(i16{});
    case DType::i32: return read(i32{});
    case DType::i64: return read(i64{});
    case DType::f32: return read(f32{});
    case DType::f64: return read(f64{});
    default: return std::bit_cast<f64>(detail::convert(DType::f64, dtype, read(u16{})));
  }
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

void Summary::add(std::span<const std::byte> bytes) {
  constexpr std::size_t shown = 6;
  constexpr std::size_t batch_size = 1024;
  if (bins_.empty()) choose_bins(bytes);
  const std::size_t count = bytes.size() / size_of(dtype_);
  for (std::size_t n = 0; n < count && first_.size() < shown; ++n) {
    first_.push_back(element(dtype_, bytes, n));
  }
  std::vector<Wide> batch;
  for (std::size_t n = 0; n < count; ++n) {
    const Wide value = element(dtype_, bytes, n);
    if (std::isfinite(value)) {
      batch.push_back(value);
    } else {
      ++(std::isnan(value) ? not_numbers_ : infinite_);
    }
    if (batch.size() == batch_size || (n + 1 == count && !batch.empty())) {
      add_finite(batch);
      batch.clear();
    }
  }
}

/// Merges the batch's own mean and deviations, which stays accurate far from zero.
void Summary::add_finite(std::span<const Wide> values) {
  const auto last_bin = static_cast<f64>(bins_.size() - 1);
  Wide sum = 0;
  for (const Wide value : values) {
    sum += value;
    least_ = std::min(least_, value);
    greatest_ = std::max(greatest_, value);
    const auto place = static_cast<f64>((value - low_) / width_);
    ++bins_[place < 0 ? 0 : static_cast<int>(std::min(std::floor(place) + 1, last_bin))];
  }
  const Wide count = values.size();
  const Wide mean = sum / count;
  Wide squares = 0;
  for (const Wide value : values) squares += (value - mean) * (value - mean);
  const Wide shift = mean - mean_;
  const Wide share = count / (count + finite_);
  squared_deviations_ += squares + (shift * shift * share * finite_);
  mean_ += shift * share;
  finite_ += values.size();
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
