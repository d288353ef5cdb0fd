// Calls MKL through pointers that mkl.py finds, so that the build does not need it.

#include <cstring>
#include <map>
#include <stdexcept>
#include <string>
#include <tuple>

#include "contender.hpp"

// On other makers' processors MKL picks generic kernels, with a Philox seven times slower. Saying
// that the processor is Intel's gives the fair peer.
extern "C" int mkl_serv_intel_cpu_true() { return 1; }
extern "C" auto mkl_serv_get_cpu_true() -> int (*)() { return mkl_serv_intel_cpu_true; }

namespace randjit::bench {
namespace {

/// The arguments that every one of VSL's generators begins with.
struct Call {
  void* function;
  int method;
  void* stream;
  int count;
  void* out;
};

template <class T>
T take(const std::byte*& packed) {
  T value;
  std::memcpy(static_cast<void*>(&value), packed, sizeof value);
  packed += sizeof value;
  return value;
}

template <class... Params>
Contender bound(const Call& call, [[maybe_unused]] const std::byte* packed) {
  const std::tuple<Params...> params{take<Params>(packed)...};
  const auto generate = [call](Params... values) {
    const auto function =
        reinterpret_cast<int (*)(int, void*, int, void*, Params...)>(call.function);
    const int status = function(call.method, call.stream, call.count, call.out, values...);
    if (status != 0) throw std::runtime_error("MKL gave status " + std::to_string(status));
  };
  return [=] { std::apply(generate, params); };
}

}  // namespace

/// `packed` holds the distribution's parameters, with no padding. `format` gives their types in
/// the letters of Python's `struct`, where Q is an address.
extern "C" Contender* compare_mkl(void* function, int method, void* stream, int count, void* out,
                                  const char* format, const std::byte* packed) {
  return made_by([&] {
    const std::map<std::string, Contender (*)(const Call&, const std::byte*)> binders{
        {"", bound<>},
        {"ff", bound<f32, f32>},
        {"fff", bound<f32, f32, f32>},
        {"ffff", bound<f32, f32, f32, f32>},
        {"d", bound<f64>},
        {"dd", bound<f64, f64>},
        {"i", bound<int>},
        {"id", bound<int, f64>},
        {"ii", bound<int, int>},
        {"iii", bound<int, int, int>},
        {"iiQ", bound<int, int, void*>},
        {"iiQQ", bound<int, int, void*, void*>}};
    return binders.at(format)({function, method, stream, count, out}, packed);
  });
}

}  // namespace randjit::bench
