#pragma once

#include <memory_resource>
#include <span>

#include "randjit/core/detail/kernel_id.hpp"
#include "randjit/core/value.hpp"

// The only way from the host's values into a kernel. One call declares a parameter, binds its word
// and adds it to the kernel's id, so the three cannot disagree.

namespace randjit::detail {

/// Names an input. For memory, `number` is also the buffer's in the program.
struct Slot {
  u32 number = 0;
  /// What its value is read as.
  DType type = DType::u64;
};

/// Inputs that were declared in a row.
struct Slots {
  u32 first = 0;
  u32 count = 0;

  Line in(std::span<const Value> values) const {
    return {values.begin() + first, values.begin() + first + count};
  }
};

class Inputs {
 public:
  explicit Inputs(std::string_view name,
                  std::pmr::memory_resource* memory = std::pmr::new_delete_resource());
  Inputs(const Inputs& other, std::pmr::memory_resource* memory);

  /// A number that is passed at launch, by its bit pattern.
  Slot number(DType type, u64 bits) {
    return add({Parameter::Kind::scalar, type}, bits & max_bits(unsigned_of(type)));
  }
  /// A u64 for each.
  Slots numbers(const Dims& dims);
  /// A number that is compiled in.
  Slot constant(DType type, u64 bits);
  /// Memory that the kernel indexes freely.
  Slot table(DType type, const void* address) {
    return add({Parameter::Kind::input, type}, std::bit_cast<u64>(address));
  }
  Slot output(DType type, void* address) {
    return add({Parameter::Kind::output, type}, std::bit_cast<u64>(address));
  }

  /// Declares a choice that the program depends on. What traces the kernel may use the results of
  /// this, and slots. Anything else would be compiled in, and then serve another call.
  template <class T>
  T bake(std::string_view label, T choice) {
    id_.add(label, choice);
    return choice;
  }

  KernelId& id() { return id_; }
  const KernelId& id() const { return id_; }
  std::span<const u64> words() const { return words_; }
  /// Whether the kernel is given this address to read from.
  bool reads(const void* address) const;
  void rebind(Slot slot, u64 word) { words_[slot.number] = word; }

  /// Gives a builder that has no parameters yet all of these. Returns each number's value, by slot.
  Line declare(Builder& builder) const;

 private:
  struct Declared {
    Parameter::Kind kind;
    DType type;
    bool is_constant = false;
  };

  Slot add(Declared declared, u64 word) {
    id_.add_parameter(declared.kind, declared.type);
    declared_.push_back(declared);
    words_.push_back(word);
    return {static_cast<u32>(words_.size() - 1), declared.type};
  }

  KernelId id_;
  std::pmr::vector<Declared> declared_;
  std::pmr::vector<u64> words_;
};

/// Memory for one launch's bookkeeping, on the stack unless there is unusually much.
class Scratch : public std::pmr::monotonic_buffer_resource {
 public:
  Scratch() : monotonic_buffer_resource(&bytes_, sizeof(bytes_)) {}

  /// A `T` that lasts as long as this does. It lets a `std::function` hold much without allocating.
  template <class T, class... Args>
  T& make(Args&&... args) {
    static_assert(std::is_trivially_destructible_v<T>);
    return *new (allocate(sizeof(T), alignof(T))) T{std::forward<Args>(args)...};
  }

 private:
  std::array<std::byte, std::size_t{24} << 10> bytes_;
};

}  // namespace randjit::detail
