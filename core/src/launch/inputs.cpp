#include "randjit/core/detail/inputs.hpp"

#include "randjit/core/detail/builder.hpp"

namespace randjit::detail {
namespace {

constexpr std::size_t usual_count = 40;

}  // namespace

Inputs::Inputs(std::string_view name, std::pmr::memory_resource* memory)
    : id_(name, memory), declared_(memory), words_(memory) {
  declared_.reserve(usual_count);
  words_.reserve(usual_count);
}

Inputs::Inputs(const Inputs& other, std::pmr::memory_resource* memory)
    : id_(other.id_, memory), declared_(memory), words_(memory) {
  declared_.reserve(other.words_.size() + usual_count);
  words_.reserve(other.words_.size() + usual_count);
  declared_ = other.declared_;
  words_ = other.words_;
}

Slots Inputs::numbers(const Dims& dims) {
  const Slots slots{static_cast<u32>(words_.size()), static_cast<u32>(dims.size())};
  for (const i64 each : dims) number(DType::u64, each);
  return slots;
}

Slot Inputs::constant(DType type, u64 bits) {
  return add({Parameter::Kind::scalar, type, true}, bake("constant", bits));
}

bool Inputs::reads(const void* address) const {
  for (std::size_t n = 0; n < words_.size(); ++n) {
    if (declared_[n].kind == Parameter::Kind::input && words_[n] == std::bit_cast<u64>(address))
      return true;
  }
  return false;
}

Line Inputs::declare(Builder& builder) const {
  Line values;
  for (const auto& [kind, type, is_constant] : declared_) {
    if (kind != Parameter::Kind::scalar) {
      values.push_back(randjit::constant(DType::u32, builder.add_buffer(type, kind)));
      continue;
    }
    const Value passed = builder.add_scalar(type);
    values.push_back(is_constant ? Value::from_bits(type, words_[values.size()]) : passed);
  }
  return values;
}

}  // namespace randjit::detail
