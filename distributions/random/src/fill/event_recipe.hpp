#pragma once

#include "randjit/distributions/detail/recipe.hpp"
#include "randjit/distributions/engine.hpp"
#include "randjit/distributions/event.hpp"

namespace randjit::detail {

class DrawSource;

/// A family with an `EventSpec` on the native stream. Draw number d, counted in row-major order
/// over the axes before a draw's own, reads the words of position d.
class EventRecipe final : public Recipe {
 public:
  /// The operands that follow the key's four words.
  enum Slot : u8 {
    table = 4,
    /// Where this draw's table starts.
    table_row,
    length,
    draw,
    begin,
    width,
    /// Of the output's last axis.
    stride,
    first_param,
  };
  /// A parameter is its value, or else a buffer, an origin and a stride along the draw.
  static constexpr std::size_t slots_per_param = 3;

  /// What a unit makes: an element, a whole draw, or the component that an index names.
  enum class Form : u8 { elements, whole, indexed };

  /// Bit n of `buffered` says that parameter n is a buffer.
  EventRecipe(const Family& family, Engine engine, DType dtype, Form form, u64 buffered);

  std::string name() const override { return family_.name(); }
  std::string_view identity() const override {
    return {reinterpret_cast<const char*>(identity_.data()), sizeof(identity_)};
  }
  Value element(Value position, std::span<const Value> operands) const override;
  bool writes_output() const override { return form_ == Form::whole; }
  void write(std::span<const Value> operands, std::optional<u32> buffer,
             Value offset) const override;
  Grouping grouping() const override;
  GroupValues group(const Group& group, std::span<const Line> operands) const override;

 private:
  Value component(DrawSource& source, Value number, std::span<const Value> operands) const;

  const Family& family_;
  const EventSpec& spec_;
  Engine engine_;
  DType dtype_;
  Form form_;
  u64 buffered_;
  std::array<u64, 3> identity_;
};

/// Whether the sampler reads the parameter through `Event::param`.
inline bool is_number(const Param& param) { return param.rank() == 0 && !param.optional; }

}  // namespace randjit::detail
