#include "numpy_stream.hpp"

#include <nanobind/stl/string.h>

#include <random>

#include "bind.hpp"
#include "common/clients.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/fork.hpp"
#include "randjit/distributions/fill.hpp"
#include "randjit/distributions/registry.hpp"

namespace randjit::python {
namespace {

/// The start of NumPy's `bitgen_t`.
struct BitGenerator {
  void* state;
  u64 (*next_u64)(void*);
  u32 (*next_u32)(void*);
  f64 (*next_f64)(void*);
  u64 (*next_raw)(void*);
};

u64 word_of(void* stream) { return static_cast<NumpyStream*>(stream)->next_word(); }

void attach(NumpyStream& stream, nb::handle capsule) {
  void* functions = PyCapsule_GetPointer(capsule.ptr(), "BitGenerator");
  if (functions == nullptr) nb::raise_python_error();
  *static_cast<BitGenerator*>(functions) = {
      &stream, word_of, [](void* state) { return static_cast<u32>(word_of(state) >> 32); },
      [](void* state) { return static_cast<f64>(word_of(state) >> 11) * 0x1p-53; }, word_of};
}

}  // namespace

NumpyStream::NumpyStream() : calls_(Key{}), blocks_(Key{}) {}

void NumpyStream::restore(const Key& key, Engine engine, u64 calls, u64 words) {
  engine_ = engine;
  calls_ = Generator(key, calls);
  blocks_ = Generator(key.fold_in("words"), words / block_words);
  used_ = block_words;
  skipped_ = words % block_words;
  refusal_.clear();
  failure_ = nullptr;
}

void NumpyStream::require_allowed() const {
  if (!refusal_.empty()) detail::reject("{}", refusal_);
}

Generator& NumpyStream::generator() {
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  require_allowed();
  return calls_;
}

u64 NumpyStream::next_word() noexcept {
  if (used_ >= block_words || generation_ != detail::fork_generation()) refill();
  // Threads that share it without NumPy's lock get poor numbers, but stay within the block.
  return block_[used_++ % block_words];
}

void NumpyStream::refill() noexcept {
  generation_ = detail::fork_generation();
  used_ = std::exchange(skipped_, 0);
  try {
    require_allowed();
    fill(bindings::client_for(Place::host()), blocks_, family("bits")(), TensorRef::of(block_),
         {.engine = engine_});
  } catch (...) {
    // Until a method reports it, the words must at least repeat no one else's.
    failure_ = std::current_exception();
    std::ranges::generate(block_, std::mt19937_64(Key::from_entropy().k));
  }
}

void bind_numpy_stream(nb::module_& module) {
  nb::class_<NumpyStream>(module, "NumpyStream")
      .def(nb::init<>())
      .def("attach", attach)
      .def(
          "restore",
          [](NumpyStream& self, nb::handle key, nb::handle engine, u64 calls, u64 words) {
            self.restore(to_key(key), parse_engine(to_text(engine, "engine")), calls, words);
          },
          nb::arg(), nb::arg().none(), nb::arg(), nb::arg())
      .def("refuse", &NumpyStream::refuse)
      .def("generator", &NumpyStream::generator, nb::rv_policy::reference_internal)
      .def("engine", [](const NumpyStream& self) { return std::string(name_of(self.engine())); })
      .def("calls", &NumpyStream::calls)
      .def("words", &NumpyStream::words);
}

}  // namespace randjit::python
