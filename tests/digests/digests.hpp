#pragma once

#include <string>
#include <vector>

#include "randjit/core/client.hpp"

// Each line of a table in tests/vectors/digests is the XXH3-64 of some values, then what makes
// them: a JSON request, or the name of a program in programs.cpp.

namespace randjit::test {

struct DigestLine {
  /// `unknown_digest` until `add_digests` has worked it out.
  std::string digest;
  std::string subject;

  bool is_request() const { return subject.starts_with('{'); }
  /// Whether it has so many elements, to reach rare paths, that an interpreter takes seconds.
  bool is_long() const;
  /// The digest of what `client` makes today, or `invalid` if the call fails.
  std::string compute(const Client& client) const;
};

inline const std::string unknown_digest = "?";

struct DigestTable {
  std::string name;
  /// What the registries hold today. Further lines are written by hand.
  std::vector<std::string> (*required)();

  std::string path() const;
  std::vector<DigestLine> read() const;
  /// The required subjects that have no line.
  std::vector<std::string> missing() const;
};

const std::vector<DigestTable>& digest_tables();

/// Of a text, or of values as they lie in memory.
u64 hash_of(std::span<const std::byte> bytes);

/// What a request cannot express.
std::vector<std::string> program_names();
Handle run_program(const Client& client, const std::string& name);

}  // namespace randjit::test
