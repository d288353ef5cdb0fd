#include "support/random_program.hpp"

#include <cstring>
#include <deque>
#include <random>
#include <utility>

#include "randjit/core/aes.hpp"
#include "randjit/core/cooperate.hpp"
#include "randjit/core/detail/builder.hpp"
#include "randjit/core/detail/evaluate.hpp"
#include "randjit/core/unit.hpp"
#include "support/edge_values.hpp"

// Each draw has a statement of its own, so that a seed means one program under every compiler.

namespace randjit::test {
namespace {

using detail::Parameter;
using detail::Run;

constexpr u64 input_size = 4096;
constexpr int deepest_nesting = 3;

class Generator {
 public:
  Generator(u64 seed, Teamwork teamwork, std::span<const DType> types)
      : random_(seed),
        teamwork_(teamwork),
        types_(types),
        dim_(teamwork == Teamwork::none
                 ? one_of<CubeDim>({{1}, {32}, {7}, {64}, {5, 3}, {16, 2, 2}})
                 : one_of<CubeDim>(
                       {{32}, {7}, {64}, {64}, {96}, {40}, {128}, {5, 9}, {16, 2, 2}, {32, 2}})),
        builder_("random", dim_) {
    const bool flat = dim_.y == 1;
    result_.count = {ceil_div(flat ? 130 + below(200) : 66 + below(20), dim_.x), 1, 1};
    if (teamwork != Teamwork::none) result_.count.x = std::min<u64>(result_.count.x, 3);
    scope_.count = result_.count.x * dim_.units();
    scope_.position = flat ? Unit().absolute_pos(Axis::x) : Unit().absolute_pos();
    scope_.values = {scope_.position, Unit().unit_pos(), Unit().absolute_pos(Axis::y),
                     Unit().cube_count(Axis::x)};
    if (teamwork != Teamwork::none)
      scope_.values.push_back(builder_.pure(detail::Op::cube_number, DType::u64, {}));
  }

  RandomProgram generate(u64 seed) {
    block(one_of({6, 16, 24}));
    // So that a few seeds in a row reach every operation.
    store(special_operation(one_of({DType::f32, DType::f64}), seed));
    store(special_operation(one_of({DType::i8, DType::u16, DType::i32, DType::u64}), seed));
    if (teamwork_ != Teamwork::none) store(plane_operation(seed));
    // A CPU takes a closing bound check for granted wherever it can.
    if (below(2) == 0) {
      use_variable();
      when(scope_.position < uniform(DType::u64, below(2 * scope_.count)), [&] { nested(); });
    }
    result_.program = builder_.finish();
    return std::move(result_);
  }

 private:
  /// What the current region may use.
  struct Scope {
    Line values;
    std::vector<Var*> variables;
    /// A u64 below `count` that no other unit, or item of a `later`, has.
    Value position;
    u64 count = 0;
    int depth = 0;
    bool in_later = false;
    /// Whether all the units of the cube, or of a plane, get here together.
    bool whole_cube = true;
    bool whole_plane = true;
  };

  u64 below(u64 limit) { return random_() % limit; }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }
  DType any_type() {
    return below(2) == 0 ? types_[below(types_.size())]
                         : one_of({DType::u32, DType::u64, DType::f32, DType::f64});
  }

  u64 any_bits(DType type) {
    const std::vector<u64>& edges = edges_.try_emplace(type, edge_values(type)).first->second;
    switch (below(4)) {
      case 0: return edges[below(edges.size())];
      case 1: return Scalar((static_cast<f64>(below(4000)) - 1000) / 30).bits_as(type);
      default: return detail::truncate_to(type, random_());
    }
  }

  Value argument(DType type, u64 bits) {
    result_.arguments.push_back({bits});
    return builder_.add_scalar(type);
  }
  /// The same number, which the compiler may or may not know.
  Value uniform(DType type, u64 bits) {
    const bool known = scope_.depth > 0 ? below(4) != 0 : below(2) != 0;
    bits = detail::truncate_to(type, bits);
    return known ? Value::from_bits(type, bits) : argument(type, bits);
  }

  u32 buffer(DType type, Parameter::Kind kind, u64 size) {
    std::vector<u64> words(ceil_div(size * size_of(type), sizeof(u64)));
    auto* bytes = reinterpret_cast<std::byte*>(words.data());
    for (u64 n = 0; n < size; ++n) {
      // Any nonzero byte is a true boolean.
      const u64 bits = any_bits(type) * (type == DType::boolean ? 1 + below(255) : 1);
      std::memcpy(bytes + (n * size_of(type)), &bits, size_of(type));
    }
    result_.arguments.push_back(std::move(words));
    return builder_.add_buffer(type, kind);
  }

  /// Most often a recent value, so that computations form chains.
  Value any_value() {
    const u64 size = scope_.values.size();
    return scope_.values[size - 1 - below(below(3) == 0 ? size : std::min<u64>(size, 4))];
  }

  Value value_of(DType type) {
    if (below(5) == 0) return uniform(type, any_bits(type));
    for (int attempt = 0; attempt < 4; ++attempt) {
      if (const Value value = any_value(); value.type() == type) return value;
    }
    if (below(2) == 0) return cast(type, any_value());
    return load(type, 1, scope_.position, DType::u64)[0];
  }

  /// `affine`, cut at or near the edges of the blocks that a CPU runs together.
  Value near_affine() {
    const DType type = one_of({DType::u32, DType::i32, DType::i16, DType::u64, DType::i64});
    const Value a = below(2) == 0 ? affine(type) : cast(type, scope_.position);
    const Value mask = Value::from_bits(type, one_of<u64>({31, 63, 127, 64, 96, ~u64{63}}));
    const u64 count = 4 + below(4);
    const Value cut =
        one_of({a, a, a >> count, a << count, a & mask, a - cast(type, Value(count))});
    return below(2) == 0 ? cut : cast(one_of({DType::u64, DType::i64, DType::u32}), cut);
  }

  /// Like Philox, whose operations a CPU may run with its lanes out of order.
  Value rounds() {
    Value a = value_of(DType::u32);
    Value b = value_of(DType::u32);
    for (u64 left = 1 + below(4); left > 0; --left) {
      const Value key = uniform(DType::u32, random_());
      b = std::exchange(a, one_of({mul_hi(a, key) ^ b, mul_hi(a, b), (a * key) ^ b}));
    }
    return a;
  }

  Value condition() {
    switch (below(7)) {
      case 3: {
        const Value a = near_affine();
        return a < uniform(a.type(), one_of<u64>({3, 100, 400, ~u64{20}}));
      }
      case 0: return scope_.position < uniform(DType::u64, below(scope_.count + 20));
      case 1: return argument(DType::boolean, below(2));
      case 2: return cast<u32>(scope_.position) % 37 == 5;
      default: break;
    }
    const Value a = any_value();
    const Value b = value_of(a.type());
    if (a.type() == DType::boolean) return a ^ b;
    return one_of({a == b, a != b, a < b, a <= b, b < a, b <= a});
  }

  /// One of the operations that only this kind of type takes. The others are dead code, which the
  /// builder removes.
  Value special_operation(DType type, u64 which) {
    const Value a = value_of(type);
    const Value b = value_of(type);
    Line results;
    if (type == DType::boolean) {
      results = {a & b, a | b, a ^ b, !a};
    } else if (is_float(type)) {
      results = {fma(a, b, value_of(type)),
                 -a,
                 abs(a),
                 sqrt(a),
                 floor(a),
                 round_even(a),
                 min(a, b),
                 assume_number(select(is_nan(a), 1, a))};
    } else {
      results = {a % b,      mul_hi(a, b),     a & b,      a | b, a ^ b, a << b, a >> b,
                 rotl(a, b), leading_zeros(a), popcount(a)};
    }
    return results[which % results.size()];
  }

  Value arithmetic(DType type) {
    if (type == DType::boolean || below(3) != 0) return special_operation(type, random_());
    const Value a = value_of(type);
    const Value b = value_of(type);
    return one_of({a + b, a - b, a * b, a / b});
  }

  Value conversion() {
    const Value a = any_value();
    if (below(4) == 0) return join(cast<u32>(a), value_of(DType::u32));
    const DType type = any_type();
    const bool same_size =
        size_of(type) == size_of(a.type()) && type != DType::boolean && a.type() != DType::boolean;
    return same_size && below(3) != 0 ? bitcast(type, a) : cast(type, a);
  }

  /// A value that steps evenly from unit to unit, and may wrap on the way.
  Value affine(DType type) {
    const u64 step = one_of<u64>({1, 1, 2, 3, 4, 8, ~u64{0}});
    const u64 start = one_of<u64>({0, 0, 5, 300, ~u64{40}, 0xFFFFFFD0});
    if (below(2) == 0) return cast(type, (scope_.position * step) + uniform(DType::u64, start));
    return (cast(type, scope_.position) * Value::from_bits(type, step)) + uniform(type, start);
  }

  Line load(DType type, int width, const Value& index, DType index_type) {
    if (!inputs_.contains(type)) inputs_[type] = buffer(type, Parameter::Kind::input, input_size);
    Run run{.buffer = inputs_[type], .length = uniform(index_type, one_of({1000, 1000, 257, 99}))};
    if (below(3) == 0) {
      run.stride = uniform(DType::u64, one_of<u64>({0, 1, 2, 3, ~u64{0}}));
      run.origin = uniform(DType::u64, 1000);
    }
    if (below(6) == 0) run.origin = run.origin + (cast<u64>(any_value()) & 63);
    return run.load(cast(index_type, index), width);
  }

  void any_load() {
    const DType index_type = one_of({DType::u32, DType::u64});
    const int width = one_of({1, 1, 2, 3, 4, 8});
    Value index;
    switch (below(5)) {
      case 0: index = cast(index_type, any_value()) & 1023; break;
      case 1: index = uniform(index_type, below(120)); break;
      case 2: index = affine(one_of({DType::u8, DType::i32, index_type, index_type})); break;
      default: index = cast(index_type, scope_.position) * width;
    }
    for (const Value& value : load(any_type(), width, index, index_type)) {
      scope_.values.push_back(value);
    }
  }

  /// A slot of the unit's own among twice `count`.
  Value slot(DType type) {
    const Value own = cast(type, scope_.position);
    switch (below(8)) {
      case 0: return uniform(type, scope_.count - 1) - own;
      case 1: return (own * 2) + cast(type, condition());
      case 2: return own * 2;
      case 3: return own ^ uniform(type, 21);
      case 4: return own + uniform(type, below(9));
      default: return own;
    }
  }

  /// Writes `first` and some others to a new buffer, and may read them back.
  void store(const Value& first) {
    const u64 width = one_of({1, 1, 1, 2, 3, 4, 8});
    Line line{first};
    while (line.size() < width) {
      line.push_back(line.size() < 3 ? value_of(first.type()) : line[below(3)]);
    }
    store_line(line);
  }

  void store_line(const Line& line) {
    const u64 width = line.size();
    const DType index_type = one_of({DType::u32, DType::u64});
    const u64 span = 2 * scope_.count * width;
    const i64 stride = one_of({1, 1, 1, 1, 2, -1});
    const u64 origin = one_of({0, 0, 1, 16}) + (stride < 0 ? span : 0);
    Run run{.buffer = buffer(line[0].type(), Parameter::Kind::output, origin + (2 * span)),
            .origin = uniform(DType::u64, origin),
            .stride = uniform(DType::u64, stride),
            .length = uniform(index_type, below(2) == 0 ? span : below(span))};
    Value index = slot(index_type) * width;
    switch (below(8)) {
      case 0: index = index - uniform(index_type, below(50)); break;
      case 1:
        run.origin = run.origin + (cast<u64>(index) * run.stride);
        index = constant(index_type, 0);
        break;
      case 2: run.checked = false; break;
      default: break;
    }
    if (below(6) == 0) scope_.values.push_back(run.load(index, static_cast<int>(width)).back());
    run.store(index, line);
    if (below(6) == 0) scope_.values.push_back(run.load(index, static_cast<int>(width)).back());
  }

  void nested(FunctionRef<void()> prepare = [] {}) {
    const Scope outer = scope_;
    ++scope_.depth;
    scope_.whole_cube = scope_.whole_plane = false;
    prepare();
    block(2 + static_cast<int>(below(4)));
    // Values that were assigned here could not be used after the region.
    std::destroy_at(&scope_);
    std::construct_at(&scope_, outer);
  }

  void loop() {
    const Value count = below(3) == 0 ? uniform(DType::u32, below(4)) : value_of(DType::u32) % 5;
    if (below(2) == 0) {
      return repeat(count, [&](Value i) { nested([&] { scope_.values.push_back(i); }); });
    }
    Var left(count);
    const auto proceed = [&] {
      if (below(2) == 0) nested();
      const Value more = left > 0;
      return more && condition();
    };
    loop_while(proceed, [&] {
      nested();
      left = left - 1;
    });
  }

  void later() {
    const u64 items = one_of({1, 4, 32});
    const Value bits = value_of(DType::u32) >> (32 - items);
    const Value ahead = value_of(DType::u32);
    const detail::Items wanted{bits, cast<u32>(scope_.position) * items, ahead};
    detail::later(wanted, below(2) == 0, [&](Value item, Value round) {
      nested([&] {
        std::erase_if(scope_.values, [](const Value& value) { return !is_invariant(value); });
        scope_.values.insert(scope_.values.end(), {round, item});
        scope_.variables.clear();
        scope_.position = cast<u64>(item);
        scope_.count *= items;
        scope_.in_later = true;
      });
      return below(2) == 0 ? Value(false) : round < item % 4;
    });
  }

  /// Rounds on a counter or on any words. Sometimes nothing but one function of each word follows,
  /// which lets a CPU keep the blocks whole.
  void aes() {
    const bool counts = below(2) == 0;
    const auto word = [&] {
      if (!counts) return value_of(DType::u32);
      const Value mask = uniform(DType::u32, random_() >> 32);
      return below(3) == 0 ? (cast<u32>(scope_.position) * (below(3) + 1)) ^ mask : mask;
    };
    std::array<Value, 4> state{word(), word(), word(), word()};
    for (u64 rounds = 1 + below(3); rounds > 0; --rounds) {
      const std::array<Value, 4> key{word(), word(), word(), word()};
      state = aes_round(state, key, below(3) == 0);
    }
    if (below(2) == 0) scope_.values.insert(scope_.values.end(), state.begin(), state.end());
    const Value factor = counts ? word() : constant(DType::u32, 1);
    for (Value& value : state) value = value * factor;
    if (below(4) == 0) std::swap(state[1], state[2]);
    store_line({state.begin(), state.end()});
  }

  void control() {
    const bool allows_later = !scope_.in_later && (teamwork_ == Teamwork::none || dim_.y == 1);
    if (below(5) == 0 && allows_later) return later();
    if (below(3) == 0) return loop();
    const Value taken = condition();
    switch (below(3)) {
      case 0: return when(taken, [&] { nested(); });
      case 1: return rarely(taken, [&] { nested(); });
      default: return when(taken, [&] { nested(); }, [&] { nested(); });
    }
  }

  void use_variable() {
    if (scope_.variables.empty() || below(4) == 0) {
      const Value initial = below(3) == 0 ? near_affine() : value_of(any_type());
      return scope_.variables.push_back(&variables_.emplace_back(initial));
    }
    Var& variable = *scope_.variables[below(scope_.variables.size())];
    scope_.values.push_back(variable);
    const DType type = variable.type();
    if (is_integer(type) && below(2) == 0) {
      variable = scope_.values.back() + uniform(type, below(100));
    } else if (below(4) != 0) {
      variable = arithmetic(type);
    }
  }

  Run shared_array(DType type, u32 length) {
    return {.buffer = builder_.add_shared({type, length}),
            .length = constant(one_of({DType::u32, DType::u64}), length),
            .shared = true};
  }

  /// Sometimes out of bounds.
  Value any_index(const Run& run) {
    const DType type = run.length.type();
    if (below(3) == 0) return cast(type, scope_.position % 64) + uniform(type, below(40));
    return (below(4) == 0 ? uniform(type, below(50)) : value_of(type)) % (run.length + 3);
  }

  /// Between barriers, so that the writes may be in a loop.
  void read_shared(const Run& run) {
    sync_cube();
    scope_.values.push_back(run.load(any_index(run), one_of({1, 1, 2})).back());
    if (scope_.depth > 0) sync_cube();
  }

  void share() {
    const Value value = any_value();
    const u32 width = one_of({1, 1, 4});
    const Run run = shared_array(value.type(), (dim_.units() * width) - below(2));
    const auto write = [&] {
      run.store(cast(run.length.type(), Unit().unit_pos()) * width, Line(width, value));
    };
    const Value writes = below(2) == 0 ? Value(true) : condition();
    when(writes, write);
    read_shared(run);
  }

  void atomic() {
    const DType type = one_of({DType::u32, DType::i32, DType::u64, DType::i64});
    const bool is_shared = scope_.whole_cube && below(2) == 0;
    const u32 length = 1 + below(40);
    const Run run = is_shared ? shared_array(type, length)
                              : Run{.buffer = buffer(type, Parameter::Kind::output, length),
                                    .length = uniform(DType::u64, length)};
    const auto combine = static_cast<detail::Combine>(below(6));
    const Value index = any_index(run);
    const Value value = value_of(type);
    const Value takes_part = below(2) == 0 ? Value(true) : condition();
    when(takes_part, [&] { run.atomic(combine, index, value); });
    if (is_shared) read_shared(run);
  }

  Value plane_operation(u64 which) {
    const Value any = any_value();
    const Value number = any.type() == DType::boolean ? cast<u32>(any) : any;
    const Value lane = below(2) == 0 ? uniform(DType::u32, below(40)) : value_of(DType::u32);
    switch (which % 8) {
      case 0: return plane_sum(number);
      case 1: return plane_min(number);
      case 2: return plane_inclusive_sum(number);
      case 3: return plane_exclusive_sum(number);
      case 4: return plane_broadcast(any, lane);
      case 5: return plane_ballot(condition());
      default: return plane_shuffle(any, lane);
    }
  }

  /// A branch or a loop that keeps the cube, or its planes, together.
  void control_together() {
    const bool splits = !scope_.whole_cube || (teamwork_ == Teamwork::planes && below(3) == 0);
    const Value group = splits ? Unit().plane_pos() : Unit().cube_pos();
    Value count = below(2) == 0 ? uniform(DType::u64, below(4)) : (group + below(3)) % 3;
    if (splits && below(2) == 0) count = cast<u64>(plane_max(value_of(DType::u8) % 4));
    const auto inside = [&](Value known) {
      nested([&] {
        scope_.whole_cube = !splits;
        scope_.whole_plane = true;
        scope_.values.push_back(known);
      });
      // PoCL 3.1 loses stores that stand between a barrier and the end of its branch.
      if (teamwork_ == Teamwork::cubes) sync_cube();
    };
    if (below(2) == 0) return repeat(count, inside);
    when(count != 1, [&] { inside(count); }, [&] { inside(group); });
  }

  /// The first few units alone, and then a barrier.
  void guarded() {
    const Value unit = Unit().unit_pos();
    when(below(3) == 0 ? unit == 0 : unit < uniform(DType::u64, below(dim_.units() + 9)),
         [&] { nested(); });
    sync_cube();
  }

  void cooperate() {
    const bool may_nest = scope_.depth < deepest_nesting;
    const u64 choice = below(8);
    if (choice < 2 && scope_.whole_cube) return share();
    if (choice == 2 && scope_.whole_cube && may_nest) return guarded();
    if (choice < 5 && scope_.whole_plane && may_nest) return control_together();
    if (choice < 7 && scope_.whole_plane)
      return store(Value(scope_.values.emplace_back(plane_operation(random_()))));
    atomic();
  }

  void statement() {
    if (teamwork_ != Teamwork::none && below(4) == 0) return cooperate();
    switch (below(18)) {
      case 0: return any_load();
      case 12: return aes();
      case 1: return scope_.values.push_back(conversion());
      case 2:
      case 10: return scope_.values.push_back(near_affine());
      case 11: return scope_.values.push_back(rounds());
      case 3: {
        const Value taken = condition();
        const Value a = any_value();
        return scope_.values.push_back(select(taken, a, value_of(a.type())));
      }
      case 4: return store(any_value());
      case 5:
      case 6:
      case 7: return use_variable();
      case 8:
      case 9:
        if (scope_.depth < deepest_nesting) return control();
        [[fallthrough]];
      default:
        return scope_.values.push_back(arithmetic(below(3) == 0 ? any_type() : any_value().type()));
    }
  }

  /// Ends by storing its results, so that few of them are dead.
  void block(int statements) {
    const std::size_t outer_variables = scope_.variables.size();
    for (int n = 0; n < statements; ++n) statement();
    store(Value(scope_.values.back()));
    for (const Var* variable : std::span(scope_.variables).subspan(outer_variables)) {
      store(*variable);
    }
  }

  std::mt19937_64 random_;
  Teamwork teamwork_;
  std::span<const DType> types_;
  CubeDim dim_;
  detail::Builder builder_;
  RandomProgram result_;
  Scope scope_;
  std::deque<Var> variables_;
  std::map<DType, u32> inputs_;
  std::map<DType, std::vector<u64>> edges_;
};

}  // namespace

RandomProgram random_program(u64 seed, Teamwork teamwork, std::span<const DType> types) {
  return Generator(seed, teamwork, types).generate(seed);
}

}  // namespace randjit::test
