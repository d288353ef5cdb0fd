// Shuffles between one vector for each element of a line and the lines as memory holds them.

#include "lines.hpp"

#include <bit>

// Shuffles within 128 bits are cheap everywhere, and those across them are not. So lines that are
// whole multiples of 16 bytes are transposed in 128-bit squares, and moved 16 bytes at a time.
// AVX-512 is the exception: one instruction takes any lanes of two vectors.

namespace randjit::detail::llvm {
namespace {

constexpr int chunk_bytes = 16;

bool packs_into_words(Type type, int width) {
  return type.bits < 32 && width * type.bits % 32 == 0;
}
bool fills_chunks(Type type, int width) { return width * type.bits % (8 * chunk_bytes) == 0; }

/// Alternates runs of `run` lanes of `a` and `b`, from one half of each 128 bits.
Reg zip(Writer& w, const Reg& a, const Reg& b, int run, int half) {
  const int side = 8 * chunk_bytes / a.type.bits;
  return w.shuffle(a, b, a.type.lanes, [&](int n) {
    const int place = n % side;
    const int source = (n - place) + (half * side / 2) + (place / (2 * run) * run) + (place % run);
    return source + (place / run % 2 * a.type.lanes);
  });
}

bool shuffles_freely(Type type, int width) {
  return type.lanes == 16 && type.bits >= 32 && std::has_single_bit(static_cast<u32>(width));
}

/// Riffling the two halves of a line, once for each bit of an element's number, interleaves it.
std::vector<Reg> riffled(Writer& w, std::vector<Reg> line) {
  const int lanes = line[0].type.lanes;
  const std::size_t half = line.size() / 2;
  for (std::size_t done = 1; done < line.size(); done *= 2) {
    std::vector<Reg> next;
    for (std::size_t n = 0; n < line.size(); ++n) {
      const int first = n % 2 == 0 ? 0 : lanes / 2;
      next.push_back(w.shuffle(line[n / 2], line[half + (n / 2)], lanes,
                               [&](int lane) { return first + (lane / 2) + (lane % 2 * lanes); }));
    }
    line = std::move(next);
  }
  return line;
}

std::vector<Reg> pack_words(Writer& w, const std::vector<Reg>& line) {
  std::vector<Reg> words;
  int shift = 0;
  for (const Reg& value : line) {
    const Reg wide = w.resize(value, 32);
    if (shift == 0) {
      words.push_back(wide);
    } else {
      words.back() =
          w.binary("or", words.back(), w.binary("shl", wide, constant(wide.type, shift)));
    }
    shift = (shift + value.type.bits) % 32;
  }
  return words;
}

}  // namespace

std::vector<Reg> transpose(Writer& w, std::span<const Reg> rows) {
  if (rows.size() == 2) return {zip(w, rows[0], rows[1], 1, 0), zip(w, rows[0], rows[1], 1, 1)};
  std::vector<Reg> columns;
  for (const int half : {0, 1}) {
    const Reg upper = zip(w, rows[0], rows[1], 1, half);
    const Reg lower = zip(w, rows[2], rows[3], 1, half);
    for (const int quarter : {0, 1}) columns.push_back(zip(w, upper, lower, 2, quarter));
  }
  return columns;
}

std::vector<Piece> one_after_another(Writer& w, std::span<const Reg> vectors,
                                     const WideOrder& order) {
  std::vector<Piece> pieces;
  for (const Reg& vector : vectors) {
    pieces.push_back(
        {static_cast<int>(pieces.size()) * vector.type.bytes(), order.flip_wide(w, vector)});
  }
  return pieces;
}

std::vector<Piece> interleave(Writer& w, std::vector<Reg> line, const WideOrder& order) {
  if (packs_into_words(line[0].type, std::ssize(line))) line = pack_words(w, line);
  const Type type = line[0].type;
  const int width = std::ssize(line);
  if (width == 1 || shuffles_freely(type, width)) {
    return one_after_another(w, riffled(w, line), order);
  }
  if (!fills_chunks(type, width)) {
    const Reg all = w.concatenate(line);
    return {{0, w.shuffle(all, all, all.type.lanes, [&](int n) {
               return (n % width * type.lanes) + order.lane_at(type, n / width);
             })}};
  }
  const int side = 8 * chunk_bytes / type.bits;
  std::vector<Piece> pieces;
  for (int first = 0; first < width; first += side) {
    const std::vector<Reg> columns = transpose(w, std::span(line).subspan(first, side));
    for (int lane = 0; lane < type.lanes; ++lane) {
      const Reg& column = columns[lane % side];
      pieces.push_back(
          {((order.lane_at(type, lane) * width) + first) * type.bits / 8,
           w.shuffle(column, column, side, [&](int n) { return lane - (lane % side) + n; })});
    }
  }
  std::ranges::sort(pieces, {}, &Piece::byte_offset);
  return pieces;
}

std::vector<Reg> deinterleave(Writer& w, Type type, int width, const Reg& pointer) {
  std::vector<Reg> line;
  if (packs_into_words(type, width)) {
    for (const Reg& packed :
         deinterleave(w, Type::integer(32, type.lanes), width * type.bits / 32, pointer)) {
      for (int shift = 0; shift < 32; shift += type.bits) {
        line.push_back(w.resize(w.binary("lshr", packed, constant(packed.type, shift)), type.bits));
      }
    }
    return line;
  }
  if (!fills_chunks(type, width)) {
    const Reg all = w.load(type.with_lanes(type.lanes * width), pointer);
    for (int element = 0; element < width; ++element) {
      line.push_back(w.shuffle(all, all, type.lanes, [&](int n) { return (n * width) + element; }));
    }
    return line;
  }
  const int side = 8 * chunk_bytes / type.bits;
  for (int first = 0; first < width; first += side) {
    std::vector<Reg> columns;
    for (int column = 0; column < side; ++column) {
      std::vector<Reg> chunks;
      for (int lane = column; lane < type.lanes; lane += side) {
        const Reg at = w.offset(pointer, word(((lane * width) + first) * type.bits / 8));
        chunks.push_back(w.load(type.with_lanes(side), at));
      }
      columns.push_back(w.concatenate(chunks));
    }
    for (const Reg& row : transpose(w, columns)) line.push_back(row);
  }
  return line;
}

}  // namespace randjit::detail::llvm
