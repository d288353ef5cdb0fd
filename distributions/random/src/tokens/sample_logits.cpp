// Checks a call of `sample_logits`, and gives each row a cube.

#include "logit_row.hpp"
#include "randjit/core/detail/checks.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/launch.hpp"
#include "randjit/distributions/detail/job.hpp"
#include "randjit/distributions/draw.hpp"
#include "randjit/distributions/key_batch.hpp"
#include "randjit/distributions/rounding.hpp"
#include "randjit/distributions/tokens.hpp"

namespace randjit {
namespace {

using detail::Inputs;
using detail::reject;
using detail::Run;
using detail::Slot;

constexpr std::string_view title = "sample_logits";
constexpr i64 most_classes = i64{1} << 30;

/// A tensor of one or two axes, of which a cube sees one row.
class RowInput {
 public:
  RowInput(Inputs& inputs, const TensorRef& tensor, bool is_output = false)
      : memory_(is_output ? inputs.output(tensor.dtype(), tensor.data())
                          : inputs.table(tensor.dtype(), tensor.data())),
        pitch_(inputs.number(DType::u64, tensor.strides()[0])),
        length_(inputs.number(DType::u32, tensor.rank() == 1 ? 1 : tensor.shape()[1])),
        stride_(tensor.rank() == 1 || tensor.strides()[1] == 1
                    ? inputs.constant(DType::u64, 1)
                    : inputs.number(DType::u64, tensor.strides()[1])) {}

  Run row(const Line& values) const {
    return {memory_.number, Unit().cube_pos(Axis::x) * values[pitch_.number],
            values[stride_.number], values[length_.number]};
  }

 private:
  Slot memory_;
  Slot pitch_;
  Slot length_;
  Slot stride_;
};

class Setting {
 public:
  Setting(Inputs& inputs, Param param, const ParamValue& given, const TensorRef& tokens)
      : param_(std::move(param)) {
    if (const Scalar* number = detail::number_in(given)) {
      const Value value = checked(constant(number->type(), *number));
      number_ = inputs.number(value.type(), value.bits());
    } else {
      each_.emplace(inputs,
                    detail::readable_beside(std::get<TensorRef>(given), tokens, param_.name));
    }
  }

  Value in(const Line& values) const {
    return each_ ? checked(each_->row(values).load(0, 1)[0]) : values[number_.number];
  }

 private:
  Value checked(Value value) const {
    return detail::checked_param(title, param_, value, DType::f64, param_.name);
  }

  Param param_;
  Slot number_;
  std::optional<RowInput> each_;
};

class RowKeys {
 public:
  RowKeys(Inputs& inputs, const Client& client, const KeySource& keys, i64 rows) {
    const auto* tensor = std::get_if<TensorRef>(&keys);
    is_shared_ = inputs.bake("shared", tensor == nullptr || tensor->rank() == 1);
    if (tensor == nullptr) {
      for (const u32 word : std::get<Key>(keys).words())
        words_.push_back(inputs.number(DType::u32, word));
      return;
    }
    const TensorRef words = detail::key_words_of(*tensor);
    if (!is_shared_ && words.shape() != Dims{rows, 4}) {
      reject("keys has shape {}; it must be one key, or one for each of the {} rows",
             tensor->shape().to_string(), rows);
    }
    if (rows != 0) client.require_reachable(words.place(), "keys");
    each_.emplace(inputs, words.broadcast_to({rows, 4}));
  }

  KeyArg in(const Line& values) const {
    KeyArg key;
    for (u32 n = 0; n < 4; ++n)
      key.words[n] = each_ ? each_->row(values).load(n, 1)[0] : values[words_[n].number];
    return is_shared_ ? fold_in(key, Unit().cube_pos(Axis::x)) : key;
  }

 private:
  bool is_shared_;
  std::vector<Slot> words_;
  std::optional<RowInput> each_;
};

void require_suitable(const Client& client, const TensorRef& logits, const TensorRef& tokens) {
  if (logits.rank() != 2 || !is_float(logits.dtype())) {
    reject("logits is {} of shape {}; it must be floats of shape [rows, classes]",
           name_of(logits.dtype()), logits.shape().to_string());
  }
  const i64 classes = logits.shape()[1];
  if (classes < 1 || classes > most_classes)
    reject("logits has {} classes; it must have from 1 to 2^30", classes);
  if (tokens.shape() != Dims{logits.shape()[0]} || !is_integer(tokens.dtype()) ||
      largest_whole(tokens.dtype()) < static_cast<u64>(classes - 1)) {
    reject("tokens is {} of shape {}; it must be {} integers that reach {}",
           name_of(tokens.dtype()), tokens.shape().to_string(), logits.shape()[0], classes - 1);
  }
  require_no_self_overlap(tokens.spec(), "tokens");
  if (tokens.may_share_memory(logits)) reject("tokens shares memory with logits; it must not");
  if (tokens.size() == 0) return;
  client.require_reachable(logits.place(), "logits");
  client.require_reachable(tokens.place(), "tokens");
}

}  // namespace

void sample_logits(const Client& client, const KeySource& keys, const TensorRef& logits,
                   const TensorRef& tokens, const TokenOptions& options) {
  require_suitable(client, logits, tokens);
  Inputs inputs(title);
  const RowInput logit_rows(inputs, logits);
  const RowInput token_rows(inputs, tokens, true);
  const RowKeys row_keys(inputs, client, keys, tokens.size());
  const Setting temperature(inputs, between("temperature", 0, 1e30), options.temperature, tokens);
  const Setting top_k(inputs, at_least("top_k", 0).as(DType::i64), options.top_k, tokens);
  const Setting top_p(inputs, between("top_p", 0, 1), options.top_p, tokens);
  const Setting min_p(inputs, between("min_p", 0, 1), options.min_p, tokens);

  const CubeDim dim{client.properties().is_gpu ? 512 : plane_size};
  launch(client, inputs, {static_cast<u64>(tokens.size())}, dim, [&](const Line& values) {
    const detail::Checks checks;
    detail::LogitRow row(logit_rows.row(values), {cast<f32>(temperature.in(values)),
                                                  cast<u32>(min(top_k.in(values), most_classes)),
                                                  top_p.in(values), cast<f32>(min_p.in(values))});
    detail::require({!row.has_nan(), "sample_logits: a row of logits holds a NaN; it must not"});
    detail::require(
        {row.has_a_chance(),
         "sample_logits: a row of logits is all -inf; at least one class must have a chance"});
    row.narrow();
    const Value token = cast(tokens.dtype(), row.draw(row_keys.in(values).words));
    when(Unit().unit_pos() == 0, [&] {
      token_rows.row(values).store(
          0, std::array{select(checks.hold(), token, invalid_value(tokens.dtype()))});
      checks.report(true, [] { return Unit().cube_pos(Axis::x); }, [] {});
    });
  });
}

}  // namespace randjit
