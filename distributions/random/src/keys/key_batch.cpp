#include "randjit/distributions/key_batch.hpp"

#include "randjit/core/detail/fail.hpp"
#include "randjit/distributions/draw.hpp"

namespace randjit {
namespace {

void store_child(Value at, const KeyArg& parent, const Input& ids, const Output& keys) {
  const KeyArg child = fold_in(parent, ids.load(at));
  keys.store_line(at, {child.words.begin(), child.words.end()});
}

}  // namespace

TensorRef detail::key_words_of(const TensorRef& keys) {
  const int size = size_of(keys.dtype());
  if (!is_integer(keys.dtype()) || size < 4 || keys.rank() == 0 ||
      keys.shape().back() * size != 16 || (size == 8 && keys.strides().back() != 1)) {
    reject("key has dtype {} and shape {}; its last axis must be four u32, or two u64 side by side",
           name_of(keys.dtype()), keys.shape().to_string());
  }
  TensorSpec words{DType::u32, keys.shape(), keys.strides()};
  words.shape.back() = 4;
  for (std::size_t axis = 0; axis + 1 < keys.rank(); ++axis) words.strides[axis] *= size / 4;
  return {keys.data(), words, keys.place()};
}

void fold_in_each(const Client& client, const KeySource& key, const TensorRef& ids,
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
  static const Kernel of_one{"fold_in", [](Unit unit, KeyArg parent, Input id, Out<u32> out) {
                               store_child(unit.absolute_pos(), parent, id, out);
                             }};
  static const Kernel of_each{
      "fold_in_each", [](Unit unit, In<u32> parents, Input id, Out<u32> out) {
        const Line words = parents.load_line(unit.absolute_pos(), 4);
        store_child(unit.absolute_pos(), {{words[0], words[1], words[2], words[3]}}, id, out);
      }};
  const CubeDim dim{256};
  const CubeCount count = cube_count_elemwise(client, ids.size(), dim);
  if (const auto* one = std::get_if<Key>(&key))
    return of_one.launch(client, count, dim, *one, ids, keys);
  const TensorRef parents = detail::key_words_of(std::get<TensorRef>(key));
  if (parents.may_share_memory(keys))
    detail::reject("key shares memory with the output; it must not");
  if (parents.size() == 4) return of_one.launch(client, count, dim, parents, ids, keys);
  of_each.launch(client, count, dim, parents.broadcast_to(shape, "key"), ids, keys);
}

}  // namespace randjit
