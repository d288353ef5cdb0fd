#include "job.hpp"

#include "randjit/core/detail/fail.hpp"

namespace randjit::detail {

NativeJob::NativeJob(const KeySource& key, const Family& family, std::span<const ParamValue> params,
                     const TensorRef& out, const FillOptions& options)
    : out_(out),
      options_(options),
      recipe_(family, options.engine, out.dtype(), options.index.has_value()) {
  family.validate(params, out.dtype(), out.size() != 0);
  if (family.spec().event) event_.emplace(family, params, out, options);
  if (!options.shifts.empty()) shifting_.emplace(options.shifts, options.window, out);
  operands_.reserve(event_
                        ? EventRecipe::first_param + (EventRecipe::slots_per_param * params.size())
                        : NativeRecipe::key_operands + params.size());
  if (const auto* keys = std::get_if<TensorRef>(&key)) {
    add_keys(*keys);
  } else {
    for (const u32 word : std::get<Key>(key).words()) {
      operands_.push_back(Operand::scalar(DType::u32, word));
    }
  }
  if (event_) {
    event_->add_operands(operands_, batch_rank_);
    if (shifting_) shifting_->followers = event_->followers(operands_);
    return;
  }
  for (std::size_t n = 0; n < params.size(); ++n) {
    operands_.push_back(operand_for(family.spec().params[n], params[n], out));
  }
}

FillJob NativeJob::get() const {
  const TensorRef* index = options_.index ? &*options_.index : nullptr;
  const Shifting* shifting = shifting_ ? &*shifting_ : nullptr;
  if (event_)
    return {event_->recipe(), event_->items(),      operands_, event_->window(), index,
            batch_rank_,      event_->counted_in(), shifting};
  const Window* window = options_.window ? &*options_.window : nullptr;
  return {recipe_, out_, operands_, window, index, batch_rank_, nullptr, shifting};
}

Handle NativeJob::attach_table(const Client& client, KeptTable* kept, bool frozen) {
  if (!event_ || !event_->table() || out_.size() == 0) return {};
  const EventTable& wanted = *event_->table();
  Handle table = kept != nullptr ? kept->get(client, wanted, frozen) : wanted.build(client);
  operands_[EventRecipe::table].word = std::bit_cast<u64>(table.data());
  return table;
}

Operand operand_for(const Param& param, const ParamValue& value, const TensorRef& out) {
  if (const auto* tensor = std::get_if<TensorRef>(&value)) {
    return Operand::tensor(*tensor, out, param.name);
  }
  const Scalar number = *number_in(value);
  const DType type = param.passed_as(number, out.dtype());
  const bool fixed = std::holds_alternative<Constant>(value);
  return {fixed ? Operand::Kind::constant : Operand::Kind::scalar, type, number.bits_as(type)};
}

void NativeJob::add_keys(const TensorRef& keys) {
  const int size = size_of(keys.dtype());
  if (!is_integer(keys.dtype()) || size < 4 || keys.rank() == 0 ||
      keys.shape().back() * size != 16) {
    reject("key has dtype {} and shape {}; its last axis must be four u32 or two u64",
           name_of(keys.dtype()), keys.shape().to_string());
  }
  batch_rank_ = keys.rank() - 1;
  if (batch_rank_ > out_.rank()) {
    reject("key has shape {}; its leading axes must match those of the output, {}",
           keys.shape().to_string(), out_.shape().to_string());
  }
  const int words_per_element = size / 4;
  TensorSpec one_word{DType::u32, Dims::filled(out_.rank(), 1), Dims::filled(out_.rank(), 0)};
  for (std::size_t axis = 0; axis < batch_rank_; ++axis) {
    one_word.shape[axis] = keys.shape()[axis];
    one_word.strides[axis] = keys.strides()[axis] * words_per_element;
  }
  for (int n = 0; n < 4; ++n) {
    const i64 offset = (keys.strides().back() * words_per_element * (n / words_per_element)) +
                       (n % words_per_element);
    u32* first = keys.size() == 0 ? nullptr : static_cast<u32*>(keys.data()) + offset;
    const TensorRef words(first, one_word, keys.place());
    if (words.may_share_memory(out_)) reject("key shares memory with the output; it must not");
    operands_.push_back(Operand::tensor(words, out_, "key"));
    if (event_ && event_->items().rank() < out_.rank()) operands_.back().strides.pop_back();
    operands_.back().shared_by_group = true;
  }
}

}  // namespace randjit::detail
