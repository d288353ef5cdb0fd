#include <unistd.h>

#include <csignal>

#include "flags.hpp"
#include "output.hpp"
#include "randjit/backends/devices.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/names.hpp"
#include "randjit/distributions/registry.hpp"

namespace randjit::cli {
namespace {

using detail::reject;

enum class Mode : u8 { plain, seeds, calls, splits, folds, retries, cubek };
constexpr std::array<std::string_view, 7> mode_names{"plain", "seeds",   "calls", "splits",
                                                     "folds", "retries", "cubek"};

/// Each call gives the next piece of the output, which stays valid until the call after it.
using Source = std::function<std::span<const std::byte>()>;

/// One of the sequences that take turns in the output.
struct Strand {
  Key key;
  Distribution distribution;
};

u64 parse_ways(Mode mode, const Flag& flag) {
  if (mode == Mode::plain || mode == Mode::cubek) {
    if (!flag) return 1;
    reject("--ways is {}, but --mode {} interleaves nothing; leave it out", detail::quoted(*flag),
           mode_names.at(static_cast<std::size_t>(mode)));
  }
  // Reaching an attempt takes all those before it.
  const bool retries = mode == Mode::retries;
  if (!flag) return retries ? 4 : 256;
  return parse_whole("--ways", *flag, retries ? 64 : 65'536, 1);
}

/// A rejection sampler that accepts the attempt that its parameter names, and gives one draw of it.
Family draw_of_attempt(u32 number) {
  const auto sample = [number](Draws draws, Value wanted) {
    Var rejected(DType::u32, 0);
    return draws.first_accepted([&](Draws attempt) {
      const Value accepted = rejected == cast<u32>(wanted);
      rejected = rejected + 1;
      return Candidate{attempt.bits(number, DType::u64), accepted};
    });
  };
  return Family(FamilySpec{.name = "draw_of_attempt",
                           .params = {at_least("attempt", 0)},
                           .outcome = Outcome::bits,
                           .sample = sampler(sample)});
}

std::vector<Strand> retry_strands(Key key, u64 attempts) {
  const std::array draws{draw_of_attempt(0), draw_of_attempt(1)};
  std::vector<Strand> strands;
  for (u64 attempt = 0; attempt < attempts; ++attempt) {
    for (const Family& draw : draws) strands.push_back({key, draw(attempt)});
  }
  return strands;
}

std::vector<Strand> key_strands(Mode mode, u64 seed, u64 ways) {
  const Key root = Key::from_seed(seed);
  Generator generator(root);
  std::vector<Key> keys = mode == Mode::splits ? root.split(ways) : std::vector<Key>();
  for (u64 n = keys.size(); n < ways; ++n) {
    switch (mode) {
      case Mode::calls: keys.push_back(generator.next_key()); break;
      case Mode::folds: keys.push_back(root.fold_in(n)); break;
      default: keys.push_back(Key::from_seed(seed + n));
    }
  }
  std::vector<Strand> strands;
  strands.reserve(ways);
  for (const Key& key : keys) strands.push_back({key, family("bits")()});
  return strands;
}

/// Element 0 of every strand, then element 1 of every strand, and so on.
template <class Word>
Source interleave(const Client& client, Engine engine, const std::vector<Strand>& strands) {
  constexpr std::size_t piece_words = 1 << 18;
  // Rows a power of two apart would evict each other from the cache.
  constexpr std::size_t padding = 16;
  const std::size_t length = std::max<std::size_t>(piece_words / strands.size(), 64);
  return [=, rows = std::vector(strands.size(), std::vector<Word>(length + padding)),
          piece = std::vector<Word>(strands.size() * length), start = i64{0}]() mutable {
    const FillOptions options{.engine = engine, .window = Window{{max_elements}, {start}}};
    start += static_cast<i64>(length);
    for (std::size_t n = 0; n < rows.size(); ++n) {
      const TensorRef row = TensorRef::of(rows[n], {static_cast<i64>(length)});
      fill(client, strands[n].key, strands[n].distribution, row, options);
    }
    if (rows.size() == 1) return std::as_bytes(std::span(rows[0]).first(length));
    auto to = piece.begin();
    for (std::size_t element = 0; element < length; ++element) {
      for (const std::vector<Word>& row : rows) *to++ = row[element];
    }
    return std::as_bytes(std::span(piece));
  };
}

/// The tensors of one launch after another.
Source cubek_launches(const Client& client, u64 seed) {
  constexpr i64 launch_words = 1 << 22;
  return [client, call = StreamCall{.stream = "cubek", .seed = seed, .custom = family("bits")()},
          words = std::vector<u32>(launch_words)]() mutable {
    call.advance(fill(client, call, TensorRef::of(words, {launch_words})));
    return std::as_bytes(std::span(words));
  };
}

Source open_source(const StreamFlags& flags) {
  const auto mode = static_cast<Mode>(detail::find_name("mode", flags.mode, mode_names));
  const u64 seed = parse_whole("--seed", flags.seed.value_or("0"));
  const u64 ways = parse_ways(mode, flags.ways);
  const Engine engine = flags.engine ? parse_engine(*flags.engine) : FillOptions().engine;
  if (flags.engine && mode == Mode::cubek) {
    reject("--engine is {}, but --mode cubek has its own generator; leave it out", name_of(engine));
  }
  // No battery reads as fast as one thread writes.
  const Client client = open_device("cpu").with_threads(1);
  if (mode == Mode::cubek) return cubek_launches(client, seed);
  if (mode == Mode::retries) {
    return interleave<u64>(client, engine, retry_strands(Key::from_seed(seed), ways));
  }
  return interleave<u32>(client, engine, key_strands(mode, seed, ways));
}

}  // namespace

void stream(const StreamFlags& flags) {
  const bool endless = !flags.bytes;
  u64 left = parse_whole("--bytes", flags.bytes.value_or("0"));
  const Source next_piece = open_source(flags);
  OutputFile out("-", left);
  // The reader's leaving is how a stream usually ends, so it must not fail a pipeline.
  std::signal(SIGPIPE, [](int /*number*/) { _exit(0); });
  while (endless || left > 0) {
    std::span<const std::byte> piece = next_piece();
    if (!endless) {
      piece = piece.first(std::min<u64>(piece.size(), left));
      left -= piece.size();
    }
    out.write(piece);
  }
  out.commit();
}

}  // namespace randjit::cli
