// Turns raw samples into bits for a test battery: the top BITS of each value's exact CDF, packed
// without gaps, most significant first. The manual says how many bits a dtype can bear.
//
//     randjit sample gamma -p alpha=2.5 --shape 1000000 --out - | through_cdf gamma f32 12 2.5

#include <boost/math/special_functions/gamma.hpp>
#include <cstdio>
#include <functional>
#include <iostream>
#include <numbers>
#include <span>
#include <vector>

namespace {

using Cdf = std::function<double(double)>;

constexpr const char* usage =
    "usage: through_cdf normal|exponential|gamma f32|f64 BITS [ALPHA], with BITS from 1 to 52 and "
    "ALPHA for gamma alone";

Cdf cdf_of(const std::string& law, std::span<const std::string> params) {
  if (law == "normal" && params.empty()) {
    return [](double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; };
  }
  if (law == "exponential" && params.empty()) return [](double x) { return -std::expm1(-x); };
  if (law != "gamma" || params.size() != 1) throw std::invalid_argument(usage);
  // Boost would otherwise work in long double, at several times the cost.
  using InDouble = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  return [alpha = std::stod(params[0])](double x) {
    return boost::math::gamma_p(alpha, x, InDouble());
  };
}

template <class Real>
void convert(const Cdf& cdf, int bits) {
  const double bins = std::ldexp(1, bits);
  std::vector<Real> values(1 << 16);
  std::vector<unsigned char> bytes;
  std::uint64_t pending = 0;
  int pending_bits = 0;
  while (std::feof(stdin) == 0) {
    const std::size_t count = std::fread(values.data(), sizeof(Real), values.size(), stdin);
    if (std::ferror(stdin) != 0) throw std::runtime_error("cannot read standard input");
    bytes.clear();
    for (const Real value : std::span(values).first(count)) {
      const double u = cdf(value);
      if (!std::isfinite(value) || u < 0) throw std::domain_error("a value is outside the support");
      pending = (pending << bits) | static_cast<std::uint64_t>(std::min(u * bins, bins - 1));
      for (pending_bits += bits; pending_bits >= 8; pending_bits -= 8) {
        bytes.push_back(static_cast<unsigned char>(pending >> (pending_bits - 8)));
      }
    }
    if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) != bytes.size()) {
      throw std::runtime_error("cannot write to standard output");
    }
  }
}

void run(std::span<const std::string> words) {
  if (words.size() < 3) throw std::invalid_argument(usage);
  const Cdf cdf = cdf_of(words[0], words.subspan(3));
  const int bits = std::stoi(words[2]);
  if (bits < 1 || bits > 52) throw std::invalid_argument(usage);
  if (words[1] == "f32") return convert<float>(cdf, bits);
  if (words[1] == "f64") return convert<double>(cdf, bits);
  throw std::invalid_argument(usage);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    run(std::vector<std::string>(argv + 1, argv + argc));
  } catch (const std::exception& error) {
    std::cerr << "through_cdf: " << error.what() << '\n';
    return 2;
  }
}
