#include "alias_kernels.hpp"

#include "randjit/core/detail/checks.hpp"
#include "randjit/core/detail/device.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/failure.hpp"
#include "randjit/core/kernel.hpp"
#include "randjit/core/math.hpp"
#include "weights.hpp"

// The tables of categorical.cpp, bit for bit, from kernels.
//
// Vose's sweep goes down the columns, and fills each light one from the last heavy one that is
// left. It is exact, so where it stands at any column follows from two running sums: of what the
// light columns lack, and of what the heavy ones can spare. Each entry is then a search in one of
// them.
//
// Units share no memory, so a row is cut into parts. One kernel leaves a note for each part, and
// each unit of the next reads all its row's notes. Meanwhile the table holds weights, then masses,
// then the heavy column before each.

namespace randjit::families {
namespace {

constexpr f64 infinity = std::numeric_limits<f64>::infinity();
using Size = Val<u64>;

/// The columns that one unit goes through.
struct Part {
  Value note;
  Value row;
  Value number;
  Value width;
  Value parts;

  Value columns() const { return width * parts; }
  Value capacity() const { return whole_mass / columns(); }

  /// Visits each one's number, and its entry's place among all the tables.
  void for_columns(FunctionRef<void(Value, Value)> visit) const {
    repeat(width, [&](Value n) { visit((number * width) + n, (note * width) + n); });
  }
  /// Visits the notes of the row's first `count` parts.
  void for_notes(Value count, FunctionRef<void(Value)> visit) const {
    repeat(count, [&](Value n) { visit((row * parts) + n); });
  }
};

void in_part(Unit unit, const Input& notes, Value width, Value parts,
             FunctionRef<void(const Part&)> body) {
  const Value note = unit.absolute_pos();
  when(note < notes.len(), [&] { body({note, note / parts, note % parts, width, parts}); });
}

/// The rows of weights or logits.
struct Numbers {
  const Input& rows;
  bool are_logits;

  Value length() const { return rows.shape(rows.rank() - 1); }
  Value no_chance() const { return constant(DType::f64, are_logits ? -infinity : 0); }
  Value is_valid(Value x) const { return x >= no_chance() && x < infinity; }

  Value at(Value row, Value column) const {
    return select(column < length(), cast<f64>(rows.load((row * length()) + column)), no_chance());
  }
  Value valid_at(Value row, Value column) const {
    const Value x = at(row, column);
    return select(is_valid(x), x, no_chance());
  }

  /// Names number `flat` of the first `axes` axes, as in `logits[2, 0]`, if a message has the room.
  detail::Check about(Value holds, Value flat, std::size_t axes) const {
    detail::Check check{holds, are_logits ? "categorical: logits" : "categorical: weights"};
    if (axes == 0 || axes >= detail::Failure::most_values) return check;
    for (std::size_t axis = axes; axis-- > 0; flat = flat / rows.shape(axis)) {
      check.values.insert(check.values.begin(), flat % rows.shape(axis));
    }
    for (std::size_t axis = 0; axis < axes; ++axis) {
      check.message += (axis == 0 ? "[" : ", ") + detail::shown(flat);
    }
    check.message += ']';
    return check;
  }
};

void fail_unless(detail::Check check, Value element) {
  const detail::Checks checks;
  detail::require(std::move(check));
  checks.report(true, [&] { return element; }, [] {});
}

void find_largest(Unit unit, Size width, Size parts, Comptime<bool> logits, Input rows,
                  Out<f64> largest) {
  const Numbers numbers{rows, logits};
  in_part(unit, largest, width, parts, [&](const Part& part) {
    Var top(numbers.no_chance());
    part.for_columns([&](Value column, Value) {
      const Value element = (part.row * numbers.length()) + column;
      detail::Check check =
          numbers.about(numbers.is_valid(numbers.at(part.row, column)), element, rows.rank());
      check.values.push_back(rows.load(element));
      check.message += fmt::format(" is {}; it must be in [{}, inf)",
                                   detail::shown(check.values.back()), logits ? "-inf" : "0");
      fail_unless(std::move(check), element);
      top = max(numbers.valid_at(part.row, column), top);
    });
    largest.store(part.note, top);
  });
}

/// The largest weight of each row comes out as exactly 1.
void weigh(Unit unit, Size width, Size parts, Comptime<bool> logits, Input rows, In<f64> largest,
           Out<u64> table) {
  const Numbers numbers{rows, logits};
  in_part(unit, largest, width, parts, [&](const Part& part) {
    Var top(numbers.no_chance());
    part.for_notes(parts, [&](Value note) { top = max(largest.load(note), top); });
    const Value has_chance = top > numbers.no_chance();
    detail::Check check = numbers.about(has_chance || part.number != 0, part.row, rows.rank() - 1);
    check.message += fmt::format(" {}", no_chance_error);
    fail_unless(std::move(check), part.row * numbers.length());
    part.for_columns([&](Value column, Value entry) {
      const Value x = numbers.valid_at(part.row, column);
      const Value weight = logits ? exp(x - top) : x / top;
      table.store(entry, bitcast<u64>(select(has_chance, weight, cast<f64>(column == 0))));
    });
  });
}

/// The one step whose rounding depends on the order, so a unit takes a whole row.
void add_up(Unit unit, Size columns, In<u64> table, Out<f64> scales) {
  constexpr u64 loads_at_once = 16;
  const Value row = unit.absolute_pos();
  when(row < scales.len(), [&] {
    Var sum(0.0);
    Var lost(0.0);
    repeat((columns + (loads_at_once - 1)) / loads_at_once, [&](Value step) {
      Line weights;
      for (u64 n = 0; n < loads_at_once; ++n) {
        const Value column = (step * loads_at_once) + n;
        const Value bits = table.load((row * columns) + column);
        weights.push_back(bitcast<f64>(select(column < columns, bits, 0)));
      }
      for (const Value& weight : weights) {
        const Value next = sum + weight;
        lost = lost + (min(sum, weight) - (next - max(sum, weight)));
        sum = next;
      }
    });
    scales.store(row, static_cast<f64>(whole_mass) / (sum + lost));
  });
}

void round_to_masses(Unit unit, Size width, Size parts, In<f64> scales, Out<u64> table,
                     Out<u64> sums, Out<u64> heaviest) {
  in_part(unit, sums, width, parts, [&](const Part& part) {
    const Value scale = scales.load(part.row);
    Var sum(DType::u64, 0);
    Var first(part.columns());
    part.for_columns([&](Value column, Value entry) {
      const Value mass = cast<u64>(bitcast<f64>(table.load(entry)) * scale);
      table.store(entry, mass);
      sum = sum + mass;
      first = select(mass == cast<u64>(scale), min(column, first), first);
    });
    sums.store(part.note, sum);
    heaviest.store(part.note, first);
  });
}

/// Of the columns so far.
struct Balance {
  Var lack{DType::u64, 0};
  Var spare{DType::u64, 0};
  Var last_heavy{DType::u64, 0};

  void add(Value column, Value mass, Value capacity) {
    lack = lack + (capacity - min(mass, capacity));
    spare = spare + (max(mass, capacity) - capacity);
    last_heavy = select(mass < capacity, last_heavy, column);
  }
};

/// The first of the heaviest classes takes what rounding left over.
void balance_parts(Unit unit, Size width, Size parts, In<u64> sums, In<u64> heaviest,
                   Out<u64> table, Out<u64> lacks, Out<u64> spares, Out<u64> last_heavy) {
  in_part(unit, sums, width, parts, [&](const Part& part) {
    Var left_over(DType::u64, whole_mass);
    Var first(part.columns());
    part.for_notes(parts, [&](Value note) {
      left_over = left_over - sums.load(note);
      first = min(heaviest.load(note), first);
    });
    Balance balance;
    part.for_columns([&](Value column, Value entry) {
      const Value mass = table.load(entry) + select(column == first, left_over, 0);
      when(column == first, [&] { table.store(entry, mass); });
      balance.add(column, mass, part.capacity());
    });
    lacks.store(part.note, balance.lack);
    spares.store(part.note, balance.spare);
    last_heavy.store(part.note, balance.last_heavy);
  });
}

/// For each row, `running` gets the lack before each column and in all, then likewise the spare.
void balance_columns(Unit unit, Size width, Size parts, In<u64> lacks, In<u64> spares,
                     In<u64> last_heavy, Out<u64> table, Out<u64> running, Out<u64> first_donors) {
  in_part(unit, lacks, width, parts, [&](const Part& part) {
    Balance balance;
    part.for_notes(part.number, [&](Value note) {
      balance.lack = balance.lack + lacks.load(note);
      balance.spare = balance.spare + spares.load(note);
      balance.last_heavy = max(last_heavy.load(note), balance.last_heavy);
    });
    const auto record = [&](Value column) {
      const Value stride = part.columns() + 1;
      running.store((2 * part.row * stride) + column, balance.lack);
      running.store((((2 * part.row) + 1) * stride) + column, balance.spare);
    };
    part.for_columns([&](Value column, Value entry) {
      const Value mass = table.load(entry);
      record(column);
      table.store(entry, balance.last_heavy);
      balance.add(column, mass, part.capacity());
    });
    when(part.number == parts - 1, [&] {
      record(part.columns());
      first_donors.store(part.row, balance.last_heavy);
    });
  });
}

/// A light column is filled by the heavy one whose turn it then is. A heavy one gives until some
/// light one takes more than it has left to spare, and is then filled by the heavy one before it.
void pair_columns(Unit unit, Size bits, In<u64> running, In<u64> first_donors, Out<u64> table) {
  const Value entry = unit.absolute_pos();
  when(entry < table.len(), [&] {
    const Value columns = constant(DType::u64, 1) << bits;
    const Value row = entry >> bits;
    const Value column = entry & (columns - 1);
    const Value lacks = 2 * row * (columns + 1);
    const Value spares = lacks + columns + 1;
    const Value lack_so_far = running.load(lacks + column + 1);
    const Value own_lack = lack_so_far - running.load(lacks + column);
    const Value spare_before = running.load(spares + column);
    const Value is_light = own_lack != 0;

    const Value searched = select(is_light, spares, lacks);
    const Value most = select(is_light, lack_so_far, spare_before - 1);
    Var found(DType::u64, 0);
    repeat(bits, [&](Value step) {
      const Value further = found + (columns >> (step + 1));
      found = select(running.load(searched + further) <= most, further, found);
    });

    const Value lack = select(is_light, own_lack, spare_before - running.load(lacks + found));
    const Value donor = select(is_light, min(found, first_donors.load(row)), table.load(entry));
    const Value shared = (((whole_mass >> bits) - lack) << (bits + 1)) | donor;
    table.store(entry, select(is_light || spare_before != 0, shared, column));
  });
}

/// Kernels are never destroyed, like the registry.
template <auto function, class... Args>
void launch(const Client& client, const char* name, i64 units, const Args&... args) {
  static const auto& kernel = *new Kernel(name, function);
  // Small cubes spread few units over many multiprocessors.
  const CubeDim dim{64};
  kernel.launch(client, cube_count_elemwise(client, units, dim), dim, args...);
}

}  // namespace

void queue_alias_tables(const Client& client, const Param& param, const TensorRef& rows,
                        const TensorRef& tables) {
  const bool logits = param.name == "logits";
  const i64 count = tables.shape()[0];
  const i64 columns = tables.shape()[1];
  const int bits = std::countr_zero(static_cast<u64>(columns));
  const i64 parts = i64{1} << (bits / 2);
  const i64 width = columns / parts;
  const i64 notes = count * parts;

  constexpr i64 kinds_of_note = 6;
  const i64 running_sums = 2 * count * (columns + 1);
  const Handle scratch = client.device().scratch(
      (running_sums + (kinds_of_note * notes) + (2 * count)) * sizeof(u64), client.queue());
  i64 used = 0;
  const auto take = [&](DType dtype, i64 size) {
    return TensorRef(scratch, dtype, {size}, {1}, std::exchange(used, used + size));
  };
  const TensorRef running = take(DType::u64, running_sums);
  const TensorRef largest = take(DType::f64, notes);
  const TensorRef sums = take(DType::u64, notes);
  const TensorRef heaviest = take(DType::u64, notes);
  const TensorRef lacks = take(DType::u64, notes);
  const TensorRef spares = take(DType::u64, notes);
  const TensorRef last_heavy = take(DType::u64, notes);
  const TensorRef scales = take(DType::f64, count);
  const TensorRef first_donors = take(DType::u64, count);

  launch<find_largest>(client, "alias_largest", notes, width, parts, logits, rows, largest);
  launch<weigh>(client, "alias_weights", notes, width, parts, logits, rows, largest, tables);
  launch<add_up>(client, "alias_scales", count, columns, tables, scales);
  launch<round_to_masses>(client, "alias_masses", notes, width, parts, scales, tables, sums,
                          heaviest);
  launch<balance_parts>(client, "alias_parts", notes, width, parts, sums, heaviest, tables, lacks,
                        spares, last_heavy);
  launch<balance_columns>(client, "alias_columns", notes, width, parts, lacks, spares, last_heavy,
                          tables, running, first_donors);
  launch<pair_columns>(client, "alias_pairs", tables.size(), bits, running, first_donors, tables);
}

}  // namespace randjit::families
