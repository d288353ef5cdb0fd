#pragma once

#include "randjit/distributions/fill.hpp"

namespace randjit {

/// Each is a number, or a tensor on the device with a value for each row. They apply in this order.
/// Of classes with equal logits, the earlier one counts as the likelier.
struct TokenOptions {
  /// Divides the logits. 0 gives the first largest.
  ParamValue temperature = Scalar(1);
  /// Keeps so many of the likeliest classes. 0 keeps all.
  ParamValue top_k = Scalar(0);
  /// Keeps the fewest of the likeliest that have this share of what is left.
  ParamValue top_p = Scalar(1);
  /// Keeps those that are at least this times as likely as the likeliest.
  ParamValue min_p = Scalar(0);
};

/// Queues the draw of a class for each row of `logits`, which is [rows, classes] and is read as
/// f32. `tokens` is [rows], and holds integers. `keys` has one for each row, or else row r uses
/// `key.fold_in(r)`.
///
/// The token is the kept class with the greatest `logit / temperature + g`, where g is what
/// `gumbel` fills a row with under that key. A row that holds a NaN, or nothing but -inf, is an
/// invalid element.
void sample_logits(const Client& client, const KeySource& keys, const TensorRef& logits,
                   const TensorRef& tokens, const TokenOptions& options = {});

}  // namespace randjit
