// PyTorch's CUDA generator. Each thread of its grid-stride loop is a cuRAND subsequence.

#include "call.hpp"
#include "curand_values.hpp"
#include "randjit/core/control.hpp"
#include "randjit/distributions/blocks.hpp"

namespace randjit::detail {
namespace {

constexpr u64 block_threads = 256;

/// The threads of PyTorch's largest grid. A smaller grid has a thread for every element, and so
/// gives the same values.
u64 grid_threads(const CheckedCall& call) {
  constexpr std::array<std::string_view, 4> gpus{"H100", "A100", "L4", "T4"};
  constexpr std::array<u64, gpus.size()> resident{132 * 2048, 108 * 2048, 58 * 1536, 40 * 1024};
  if (call.options.has("gpu")) {
    call.exclude_options({"sm_count", "max_threads_per_sm"}, "gpu");
    return resident[call.options.choice("gpu", gpus)];
  }
  if (!call.options.has("sm_count") && !call.options.has("max_threads_per_sm")) {
    reject(
        "torch_cuda's values depend on the GPU; give the option gpu (H100, A100, L4 or T4), or "
        "sm_count and max_threads_per_sm");
  }
  const auto sms = static_cast<u64>(call.options.integer("sm_count", {}, 1, 1 << 14));
  const auto threads =
      static_cast<u64>(call.options.integer("max_threads_per_sm", {}, block_threads, 1 << 16));
  return sms * (threads / block_threads) * block_threads;
}

class GridLayout {
 public:
  /// An element's block, and which of the block's values is its own.
  struct Draw {
    Line words;
    Value which;
  };

  /// A block gives two values if they are `wide`, otherwise four.
  GridLayout(CheckedCall& call, u64 offset, bool wide)
      : threads_(grid_threads(call)),
        by_threads_(call.recipe, DType::u32, threads_),
        seed_(call.recipe.inputs.number(DType::u64, call.seed())),
        first_block_(call.recipe.inputs.number(DType::u64, offset / 4)),
        shift_(call.recipe.inputs.number(DType::u32, wide ? 1 : 2)),
        offset_step_(4 * ceil_div(call.count, threads_ * (wide ? 2 : 4))) {}

  u64 offset_step() const { return offset_step_; }

  Draw operator()(const Site& at) const {
    const auto [turn, thread] = by_threads_.divide(at, at.low());
    const Value pass = turn >> at[shift_];
    const Value low = low_half(at[first_block_]) + pass;
    const Value high = high_half(at[first_block_]) + cast<u32>(low < pass);
    const auto words =
        philox4x32<Value>({low, high, thread, 0}, {low_half(at[seed_]), high_half(at[seed_])});
    return {{words.begin(), words.end()}, turn - (pass << at[shift_])};
  }

 private:
  u64 threads_;
  Divisor by_threads_;
  Slot seed_;
  Slot first_block_;
  Slot shift_;
  u64 offset_step_;
};

/// Words 0 and 1, or 2 and 3.
Line word_pair(const Line& words, Value second) {
  return {select(second, words[2], words[0]), select(second, words[3], words[1])};
}

Value unit_of(const GridLayout::Draw& draw, DType type) {
  const Line words = type == DType::f64 ? word_pair(draw.words, draw.which != 0)
                                        : Line{pick(draw.words, draw.which)};
  return curand_uniforms(words, type)[0];
}

ElementFunction uniform(CheckedCall& call, const GridLayout& layout) {
  const DType dtype = call.dtype;
  const DType type = working_type(dtype);
  const Slot low = call.real("minval", 0, dtype);
  Domain from_low{.includes_low = true};
  if (!call.params.has("minval") || std::holds_alternative<Scalar>(*call.params.find("minval"))) {
    from_low.low = call.params.number("minval", 0, {}).real();
  }
  const Slot high = call.real("maxval", 1, dtype, from_low);
  return [=](const Site& at) {
    const Value range = cast(type, at[high] - at[low]);
    const Value value = cast(dtype, fma(unit_of(layout(at), type), range, cast(type, at[low])));
    return select(value == at[high], at[low], value);
  };
}

ElementFunction normal(CheckedCall& call, const GridLayout& layout) {
  const DType dtype = call.dtype;
  const DType type = working_type(dtype);
  const Slot mean = call.real("mean", 0, type);
  const Slot std = call.deviation(type);
  return [=](const Site& at) {
    const auto [words, which] = layout(at);
    const Line pair =
        curand_normals(type == DType::f64 ? words : word_pair(words, which >= 2), type);
    return cast(dtype, fma(pick(pair, which & 1), at[std], at[mean]));
  };
}

ElementFunction bernoulli(CheckedCall& call, const GridLayout& layout) {
  const DType dtype = call.dtype;
  if (std::get_if<TensorRef>(call.params.find("p")) != nullptr) {
    reject("torch_cuda: p is a tensor; bernoulli takes a number, and bernoulli_tensor either");
  }
  const Slot p = call.probability(working_type(dtype));
  return [=](const Site& at) { return cast(dtype, unit_of(layout(at), p.type) < at[p]); };
}

// Each of these defines the recipe and returns how far the offset moves.

u64 lower_randint(CheckedCall& call, u64 offset) {
  constexpr u64 wide_span = 1 << 28;
  const auto [least, most] = range_of(call.dtype);
  const i128 low = call.params.integer("minval", 0, least, most);
  const auto width = static_cast<u64>(
      call.params.integer("maxval", {}, low + 1, std::min<i128>(most + 1, max_bits(DType::i64))) -
      low);
  const GridLayout layout(call, offset, width >= wide_span);
  const Slot first = call.recipe.inputs.number(DType::u64, static_cast<u64>(low));
  const Slot span = call.recipe.inputs.number(DType::u64, width);
  define(call.recipe, [=, dtype = call.dtype](const Site& at) {
    const GridLayout::Draw draw = layout(at);
    const auto wide = [&] {
      const Line pair = word_pair(draw.words, draw.which != 0);
      return join(pair[1], pair[0]) % at[span];
    };
    const auto narrow = [&] {
      return cast<u64>(pick(draw.words, draw.which) % low_half(at[span]));
    };
    return cast(dtype, at[first] + choose(at[span] >= wide_span, wide, narrow));
  });
  return layout.offset_step();
}

/// Thread t takes elements 4t to 4t + 3, on every GPU.
u64 lower_bernoulli_tensor(CheckedCall& call, u64 offset) {
  if (call.options.has("gpu") || call.options.has("sm_count")) grid_threads(call);
  const DType dtype = call.dtype;
  const Slot p = call.probability(working_type(dtype));
  const Slot seed = call.recipe.inputs.number(DType::u64, call.seed());
  const Slot block = call.recipe.inputs.number(DType::u64, offset / 4);
  define(call.recipe,
         {
             .per_block = 4,
             .block =
                 [=](const Site& at, const Index& thread) {
                   return curand_uniforms(seeded_philox(at[seed], at[block], thread.whole()),
                                          DType::f32);
                 },
             .finish = [=](const Site& at,
                           Value unit) { return cast(dtype, cast(p.type, unit) <= at[p]); },
         });
  return call.count == 0 ? 0 : 12;
}

u64 lower_values(CheckedCall& call, u64 offset) {
  if (call.distribution == "randint") return lower_randint(call, offset);
  if (call.distribution == "bernoulli_tensor") return lower_bernoulli_tensor(call, offset);
  const GridLayout layout(call, offset, call.dtype == DType::f64);
  if (call.distribution == "bernoulli") {
    define(call.recipe, bernoulli(call, layout));
  } else {
    define(call.recipe,
           call.distribution == "uniform" ? uniform(call, layout) : normal(call, layout));
  }
  return layout.offset_step();
}

void lower(CheckedCall& call) {
  const u64 offset = call.options.word("offset");
  if (offset % 4 != 0) reject("torch_cuda: offset is {}; it must be a multiple of 4", offset);
  if (call.count * size_of(call.dtype) > max_bits(DType::i32)) {
    reject("torch_cuda: shape is {} of {}; it offers tensors below 2 GiB, which take one launch",
           call.shape.to_string(), name_of(call.dtype));
  }
  call.next.fields = {{"offset", offset + lower_values(call, offset)}};
}

}  // namespace

Stream torch_cuda_stream() {
  const auto floats = dtypes_where(DType::f32, is_float);
  const auto any = dtypes_where(DType::boolean, any_dtype);
  const std::vector integers{DType::i64, DType::i32, DType::i16, DType::i8, DType::u8};
  return {{"torch_cuda",
           "PyTorch 2.10 on an NVIDIA GPU",
           {"seed"},
           {"offset", "gpu", "sm_count", "max_threads_per_sm"},
           {{"uniform", {"minval", "maxval"}, floats},
            {"normal", {"mean", "std"}, floats},
            {"bernoulli", {"p"}, any},
            {"bernoulli_tensor", {"p"}, any},
            {"randint", {"minval", "maxval"}, integers}}},
          lower};
}

}  // namespace randjit::detail
