#include "randjit/distributions/key_batch.hpp"

#include "randjit/core/detail/fail.hpp"
#include "randjit/core/kernel.hpp"
#include "randjit/distributions/detail/derive.hpp"

namespace randjit {

void fold_in_each(const Client& client, const Key& key, const TensorRef& ids,
                  const TensorRef& keys) {
  Dims shape = ids.shape();
  shape.push_back(4);
  if (!is_integer(ids.dtype())) {
    detail::reject("the ids have dtype {}; they must be integers", name_of(ids.dtype()));
  }
  if (keys.shape() != shape) {
    detail::reject("keys has shape {}; it must be {}", keys.shape().to_string(), shape.to_string());
  }
  if (ids.may_share_memory(keys)) detail::reject("the ids share memory with keys; they must not");
  static const Kernel fold{
      "fold_in", [](Unit unit, Input id, Out<u32> out, Val<u64> k, Val<u64> s) {
        const Value number = cast<u64>(id.load(unit.absolute_pos()));
        const auto words =
            detail::philox_block<Value>({low_half(k), high_half(k), low_half(s), high_half(s)},
                                        low_half(number), high_half(number));
        out.store_line(unit.absolute_pos(), {words.begin(), words.end()});
      }};
  const Key parent = Key::from_words(detail::tag_key(key.words(), detail::Tag::fold));
  const CubeDim dim{256};
  fold.launch(client, cube_count_elemwise(client, ids.size(), dim), dim, ids, keys, parent.k,
              parent.s);
}

}  // namespace randjit
