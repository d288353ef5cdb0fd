// Peers that are loops in C++. This file is compiled with -O3 for the host's instruction set.

#include <Random123/ars.h>
#include <Random123/philox.h>
#include <Random123/threefry.h>

#include <Random123/boxmuller.hpp>
#include <Random123/uniform.hpp>
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <random>
#include <string>

#include "contender.hpp"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace randjit::bench {
namespace {

/// Fills `count` 32-bit elements, a multiple of four. The loop owns whatever state it needs.
using Loop = std::function<void(void* out, i64 count)>;

void add(Contenders& all, const std::string& text, const char* owner, const std::string& way,
         const Loop& loop) {
  const DType dtype = text == "bits" || text == "constant" ? DType::u32 : DType::f32;
  const auto prepare = [loop](const Client& /*client*/, const TensorRef& out) -> Fill {
    return [loop, out] { loop(out.data(), out.size()); };
  };
  all.push_back(
      {text + " " + std::string(name_of(dtype)), owner, way, dense(dtype), prepare, "cpu", true});
}

/// `convert` turns two words into two elements.
template <class Engine, class T>
Loop counter_based(auto convert) {
  return [=, seed = u32{0}](void* out, i64 count) mutable {
    const typename Engine::key_type key{{++seed}};
    for (u32 block = 0; block < count / 4; ++block) {
      const auto words = Engine{}({{block, 0, 0, 0}}, key);
      T* const to = static_cast<T*>(out) + (4 * i64{block});
      convert(words[0], words[1], to);
      convert(words[2], words[3], to + 2);
    }
  };
}

template <class Engine>
void add_random123(Contenders& all, const std::string& engine) {
  const auto each = [](auto convert) {
    return [=](u32 first, u32 second, auto* to) {
      to[0] = convert(first);
      to[1] = convert(second);
    };
  };
  add(all, "bits", "Random123", engine,
      counter_based<Engine, u32>(each([](u32 word) { return word; })));
  add(all, "uniform", "Random123", engine,
      counter_based<Engine, f32>(each([](u32 word) { return r123::u01<f32>(word); })));
  add(all, "exponential", "Random123", engine,
      counter_based<Engine, f32>(each([](u32 word) { return -std::log(r123::u01<f32>(word)); })));
  add(all, "normal", "Random123", engine,
      counter_based<Engine, f32>([](u32 first, u32 second, f32* to) {
        const auto pair = r123::boxmuller(first, second);
        to[0] = pair.x;
        to[1] = pair.y;
      }));
}

template <class T>
Loop standard(auto distribution) {
  return [distribution, engine = std::mt19937(42)](void* out, i64 count) mutable {
    std::generate_n(static_cast<T*>(out), count, [&] { return distribution(engine); });
  };
}

void add_standard(Contenders& all) {
  add(all, "bits", "<random>", "mt19937",
      standard<u32>([](std::mt19937& engine) { return engine(); }));
  add(all, "uniform", "<random>", "mt19937", standard<f32>(std::uniform_real_distribution<f32>()));
  add(all, "normal", "<random>", "mt19937", standard<f32>(std::normal_distribution<f32>()));
  add(all, "exponential", "<random>", "mt19937",
      standard<f32>(std::exponential_distribution<f32>()));
  add(all, "gamma(2.5)", "<random>", "mt19937", standard<f32>(std::gamma_distribution<f32>(2.5F)));
}

void add_stores(Contenders& all) {
  // Not one repeated byte, or this would be a memset too.
  add(all, "constant", "stores", "plain stores",
      [](void* out, i64 count) { std::fill_n(static_cast<u32*>(out), count, 0x01020304); });
  add(all, "constant", "stores", "memset",
      [](void* out, i64 count) { std::memset(out, 1, count * sizeof(u32)); });
  add(all, "constant", "stores", "prefetched stores", [](void* out, i64 count) {
    constexpr i64 line = 16;
    constexpr i64 ahead = 32 * line;
    u32* const words = static_cast<u32*>(out);
    for (i64 n = 0; n + line <= count; n += line) {
      __builtin_prefetch(words + std::min(n + ahead, count), 1);
      std::fill_n(words + n, line, 0x01020304);
    }
  });
#ifdef __SSE2__
  add(all, "constant", "stores", "non-temporal stores", [](void* out, i64 count) {
    for (i64 n = 0; n < count / 4; ++n) {
      _mm_stream_si128(static_cast<__m128i*>(out) + n, _mm_set1_epi32(1));
    }
    _mm_sfence();
  });
#endif
}

}  // namespace

void add_loops(Contenders& all) {
  add_random123<r123::Philox4x32_R<10>>(all, "Philox4x32-10");
  add_random123<r123::Threefry4x32_R<20>>(all, "Threefry4x32-20");
#if R123_USE_AES_NI
  add_random123<r123::ARS4x32_R<7>>(all, "ARS4x32-7");
#endif
  add_standard(all);
  add_stores(all);
}

}  // namespace randjit::bench
