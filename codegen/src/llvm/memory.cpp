// Loads and stores. Adjacent lines move as whole vectors, by way of the stack where the run is
// ragged, masked or strided. Only addresses with no pattern become gathers and scatters.

#include "arithmetic.hpp"
#include "lines.hpp"
#include "pass.hpp"

namespace randjit::detail::llvm {
namespace {

using Odds = Writer::Odds;

Type memory_type(DType type, int lanes) { return Type::integer(bits_of(type), lanes); }

Reg from_memory(Writer& w, DType type, const Reg& bits) {
  if (type == DType::boolean)
    return from_condition(w, w.compare("icmp ne", bits, constant(bits.type, 0)));
  return w.convert("bitcast", bits, Type::of(type, bits.type.lanes));
}

Reg to_memory(Writer& w, DType type, const Reg& value) {
  if (type == DType::boolean) return w.resize(w.binary("lshr", value, constant(value.type, 31)), 8);
  return w.convert("bitcast", value, memory_type(type, value.type.lanes));
}

/// What a load that is out of bounds reads.
Reg zero_slot(Writer& w) {
  Reg slot = w.slot(Type::integer(64));
  w.in_entry([&] { w.store(word(0), slot); });
  return slot;
}

constexpr int cache_line = 64;

/// Asking for memory well ahead lets the arithmetic hide the wait for it.
void prefetch_ahead(Writer& w, const Reg& pointer, int bytes) {
  constexpr int distance = 2048;
  const Type i32 = Type::integer(32);
  for (int ahead = distance; ahead < distance + bytes; ahead += cache_line) {
    w.call(Type::integer(0), "llvm.prefetch.p0",
           {w.offset(pointer, word(ahead)), constant(i32, 1), constant(i32, 3), constant(i32, 1)});
  }
}

/// Allocators align to this much, and not always to a whole vector.
constexpr u64 bypass_bytes = 16;

void store_past_caches(Writer& w, const Reg& value, const Reg& pointer, u64 alignment) {
  w.line(fmt::format("store {}, {}, align {}, !nontemporal !2", value.typed(), pointer.typed(),
                     alignment));
}

}  // namespace

Reg Pass::address(const Instruction& access, const Reg& origin, const Reg& stride,
                  const Reg& index) {
  const Reg element = w.binary("add", origin, w.binary("mul", w.resize(index, 64), stride));
  const Reg bytes = w.binary("mul", element, constant(element.type, size_of(access.type)));
  return w.offset(function_.argument(access.immediate, Type::pointer()), bytes);
}

std::vector<Reg> Pass::load_scalars(const Instruction& load) {
  const Access at(load);
  const Reg origin = scalar(at.origin);
  const Reg stride = scalar(at.stride);
  const Reg first = scalar(at.index);
  std::vector<Reg> line;
  for (int n = 0; n < load.width; ++n) {
    const Reg index = w.binary("add", first, constant(first.type, n));
    Reg pointer = address(load, origin, stride, index);
    if (load.checked)
      pointer = w.select(w.compare("icmp ult", index, scalar(at.length)), pointer, zero_slot(w));
    line.push_back(from_memory(w, load.type, w.load(memory_type(load.type, 0), pointer)));
  }
  return line;
}

Reg Pass::first_address(const Instruction& access) {
  const Access at(access);
  const Reg origin = scalar(at.origin);
  return address(access, origin, word(1), scalar(at.index));
}

Reg Pass::room(const Instruction& access) {
  const Access at(access);
  const Reg index = scalar(at.index);
  const Reg length = access.checked ? scalar(at.length) : constant(index.type, ~u64{0});
  return w.resize(w.intrinsic("usub.sat", {length, index}), 64);
}

/// Whether the lanes' lines are one whole stretch of memory.
Reg Pass::is_contiguous(const Instruction& access) {
  const Access at(access);
  const Reg fits = w.compare("icmp uge", room(access), word(u64{access.width} * lanes()));
  const Reg dense = w.binary("and", fits, w.compare("icmp eq", scalar(at.stride), word(1)));
  return w.binary("and", dense, all_active());
}

/// Whether they are known to be, with no test.
bool Pass::is_whole(Id id) const {
  if (assumed_.contains(id)) return true;
  const Instruction& access = program_[id];
  const Instruction& stride = program_[Access(access).stride];
  if (access.checked || stride.op != Op::constant || stride.immediate != 1) return false;
  // There every lane's index is in bounds, active or not.
  if (access.immediate >= function_.module.first_cube_buffer) {
    return access.op == Op::load || mask_.vectors.empty();
  }
  return mask_.vectors.empty() && program_[Access(access).index].type == DType::u64;
}

void Pass::move_lines(const Instruction& access, const Reg& lines) {
  const Access at(access);
  const Reg index_mask = word(max_bits(program_[at.index].type));
  const Reg move = w.slot(Type::integer(64), sizeof(LineMove) / sizeof(u64));
  const auto set = [&](std::size_t field, const Reg& value) {
    w.store(value, w.offset(move, word(field)));
  };
  set(offsetof(LineMove, memory), address(access, scalar(at.origin), word(0), word(0)));
  set(offsetof(LineMove, lines), lines);
  set(offsetof(LineMove, stride), scalar(at.stride));
  set(offsetof(LineMove, index), w.resize(scalar(at.index), 64));
  set(offsetof(LineMove, index_mask), index_mask);
  set(offsetof(LineMove, length), access.checked ? w.resize(scalar(at.length), 64) : index_mask);
  set(offsetof(LineMove, active), active_bits());
  set(offsetof(LineMove, width), word(access.width));
  set(offsetof(LineMove, element_size), word(size_of(access.type)));
  set(offsetof(LineMove, is_store), word(access.op == Op::store ? 1 : 0));
  w.call(Type::integer(0), std::string(move_lines_symbol), {move});
}

Vectors Pass::in_plain_order(Id id) {
  const Vectors held = vectors(id);
  return spreads_[id].uniform()
             ? held
             : per_chain([&](int chain) { return wide_.flip_wide(w, held[chain]); });
}

/// `addresses` where only the origin differs between lanes, so that the rest is scalar work.
Vectors Pass::addresses_from(const Vectors& origin, const Instruction& access, int element,
                             const Reg& elsewhere) {
  const Access at(access);
  const Reg first = scalar(at.index);
  const Reg index = w.binary("add", first, constant(first.type, element));
  const Reg inside = access.checked ? w.compare("icmp ult", index, scalar(at.length)) : flag(true);
  const Reg base = w.splat(
      w.select(inside, address(access, word(0), scalar(at.stride), index), elsewhere), width_);
  const Reg kept = w.splat(w.resize(inside, 64, true), width_);
  return per_chain([&](int chain) {
    const Reg bytes = w.binary("mul", origin[chain], constant(kept.type, size_of(access.type)));
    Reg pointers = w.offset(base, w.binary("and", bytes, kept));
    if (mask_.vectors.empty()) return pointers;
    return w.select(to_condition(w, mask_.vectors[chain]), pointers, w.splat(elsewhere, width_));
  });
}

/// Lanes that are inactive or out of bounds point at `elsewhere`, which needs no branch per lane.
Vectors Pass::addresses(const Instruction& access, int element, const Reg& elsewhere) {
  const Access at(access);
  const Vectors origin = in_plain_order(at.origin);
  if (spreads_[at.stride].uniform() && spreads_[at.index].uniform() &&
      spreads_[at.length].uniform()) {
    return addresses_from(origin, access, element, elsewhere);
  }
  const Vectors stride = in_plain_order(at.stride);
  const Vectors first = in_plain_order(at.index);
  const Vectors length = in_plain_order(at.length);
  const Reg others = w.splat(elsewhere, width_);
  return per_chain([&](int chain) {
    const Reg index = w.binary("add", first[chain], constant(first[chain].type, element));
    Reg wanted = constant(Type::integer(1, width_), 1);
    if (access.checked) wanted = w.compare("icmp ult", index, length[chain]);
    if (!mask_.vectors.empty())
      wanted = w.binary("and", wanted, to_condition(w, mask_.vectors[chain]));
    return w.select(wanted, address(access, origin[chain], stride[chain], index), others);
  });
}

void Pass::emit_load(Id id) {
  const Instruction& load = program_[id];
  const Type type = memory_type(load.type, width_);
  Lines line(load.width);
  if (spreads_.is_run_of_lines(load)) {
    const int chain_bytes = type.bytes() * load.width;
    Reg source = first_address(load);
    if (!is_whole(id)) {
      const Reg contiguous = is_contiguous(load);
      const Reg stack = w.slot(Type::integer(8), chain_bytes * chains_);
      w.when(w.binary("xor", contiguous, flag(true)), Odds::unlikely, [&] {
        w.call(Type::integer(0), "llvm.memset.p0.i64",
               {stack, constant(Type::integer(8), 0), word(u64{1} * chain_bytes * chains_),
                flag(false)});
        move_lines(load, stack);
      });
      source = w.select(contiguous, source, stack);
    }
    for (int chain = 0; chain < chains_; ++chain) {
      const auto loaded =
          deinterleave(w, type, load.width, w.offset(source, word(chain * chain_bytes)));
      for (int n = 0; n < load.width; ++n) {
        line[n].push_back(from_memory(w, load.type, wide_.flip_wide(w, loaded[n])));
      }
    }
  } else {
    const Reg zero = zero_slot(w);
    for (int n = 0; n < load.width; ++n) {
      for (const Reg& pointers : addresses(load, n, zero)) {
        const Reg bits = w.gather(type, pointers);
        line[n].push_back(from_memory(w, load.type, wide_.flip_wide(w, bits)));
      }
    }
  }
  lines_[id] = std::move(line);
}

/// Four to a word. A boolean has all its bits set, so each byte needs no shift.
Lines Pass::packed_booleans(std::span<const Id> booleans) {
  const Type type = Type::integer(32, width_);
  Lines words(booleans.size() / 4, Vectors(chains_, constant(type, 0)));
  for (std::size_t n = 0; n < booleans.size(); ++n) {
    const Vectors held = vectors(booleans[n]);
    const Reg bit = constant(type, u64{1} << (n % 4 * 8));
    words[n / 4] = per_chain([&](int chain) {
      return w.binary("or", words[n / 4][chain], w.binary("and", held[chain], bit));
    });
  }
  return words;
}

/// All chains at once, since the instructions that pack take two vectors.
void Pass::store_narrow(const Instruction& store) {
  Reg all = w.concatenate(vectors(store.operands.back()));
  if (store.type == DType::boolean) {
    all = w.resize(all, 8);
    all = w.binary("and", all, constant(all.type, 1));
  }
  w.store(all, first_address(store));
}

void Pass::emit_store(Id id) {
  const Instruction& store = program_[id];
  const auto is_uniform = [&](Id operand) { return spreads_[operand].uniform(); };
  if (std::ranges::all_of(std::span(store.operands).first(Access::operand_count), is_uniform)) {
    return store_once(store);
  }
  const auto stored = std::span(store.operands).subspan(Access::operand_count);
  if (store.type == DType::boolean && store.width % 4 == 0 && spreads_.is_run_of_lines(store) &&
      !function_.module.blocks.whole[id]) {
    store_lines(id, packed_booleans(stored));
    return;
  }
  if (store.width == 1 && size_of(store.type) < 4 && spreads_.is_run_of_lines(store) &&
      is_whole(id)) {
    return store_narrow(store);
  }
  Lines line;
  for (const Id value : stored) {
    const Vectors held = vectors(value);
    line.push_back(per_chain([&](int chain) { return to_memory(w, store.type, held[chain]); }));
  }
  if (spreads_.is_run_of_lines(store)) {
    store_lines(id, line);
  } else {
    scatter_lines(store, line);
  }
}

void Pass::store_lines(Id id, const Lines& line) {
  const Instruction& store = program_[id];
  const int chain_bytes = memory_type(store.type, width_).bytes() * store.width;
  const auto pieces_of = [&](int chain) {
    return function_.module.blocks.whole[id] ? one_after_another(w, in_chain(line, chain), wide_)
                                             : interleave(w, in_chain(line, chain), wide_);
  };
  const auto store_at = [&](const Reg& target, FunctionRef<void(const Reg&, const Reg&)> put) {
    for (int chain = 0; chain < chains_; ++chain) {
      for (const Piece& piece : pieces_of(chain)) {
        put(piece.value, w.offset(target, word((chain * chain_bytes) + piece.byte_offset)));
      }
    }
  };
  const auto store_through_caches = [&](const Reg& target) {
    store_at(target, [&](const Reg& value, const Reg& at) { w.store(value, at); });
    if (store.immediate < function_.module.first_cube_buffer)
      prefetch_ahead(w, target, chain_bytes * chains_);
  };

  const Reg target = first_address(store);
  if (!is_whole(id)) {
    const Reg contiguous = is_contiguous(store);
    const Reg stack = w.slot(Type::integer(8), chain_bytes * chains_);
    store_through_caches(w.select(contiguous, target, stack));
    w.when(w.binary("xor", contiguous, flag(true)), Odds::unlikely,
           [&] { move_lines(store, stack); });
  } else if (function_.module.may_bypass && assumed_.contains(id) &&
             store.width * size_of(store.type) % bypass_bytes == 0) {
    const Reg unwanted =
        w.binary("xor", function_.call_field(offsetof(CpuCall, bypasses)), word(1));
    const Reg bits = w.binary("or", w.convert("ptrtoint", target, Type::integer(64)), unwanted);
    const auto bypass_or = [&](u64 alignment, FunctionRef<void()> otherwise) {
      const auto put = [&](const Reg& value, const Reg& at) {
        store_past_caches(w, value, at, alignment);
      };
      w.either(
          w.compare("icmp eq", w.binary("and", bits, word(alignment - 1)), word(0)), Odds::even,
          [&] { store_at(target, put); }, otherwise);
    };
    const auto in_chunks = [&] { bypass_or(bypass_bytes, [&] { store_through_caches(target); }); };
    // Cutting AVX-512's vectors in four costs a tenth of the speed, where it is AES that makes
    // them.
    if (function_.module.blocks.whole[id] && line[0][0].type.bytes() == cache_line) {
      bypass_or(cache_line, in_chunks);
    } else {
      in_chunks();
    }
  } else {
    store_through_caches(target);
  }
}

}  // namespace randjit::detail::llvm
