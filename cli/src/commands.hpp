#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

// Each command's flags, as they were typed. Only main.cpp includes the parser, which is slow to
// compile.

namespace randjit::cli {

using Flag = std::optional<std::string>;

/// SPEC, and the flags that override a request's fields.
struct RequestFlags {
  std::string spec;
  Flag shape;
  Flag dtype;
  Flag seed;
  /// By their names in the table of options.
  std::map<std::string, std::string> options;
  std::vector<std::string> params;
};

struct SampleFlags {
  RequestFlags request;

  Flag out;
};

struct EstimateFlags {
  RequestFlags request;
  std::string count;
  bool quasi = false;
  bool json = false;
};

struct BenchFlags {
  /// Its `spec` counts only if `has_spec`.
  RequestFlags request;
  bool has_spec = false;
  std::vector<std::string> devices;
  std::vector<std::string> engines;
  Flag seconds;
  bool json = false;
};

struct EmitFlags {
  RequestFlags request;
  std::string target;
  Flag arch;
};

struct NextFlags {
  RequestFlags request;
  bool as_request = false;
};

struct StreamFlags {
  std::string mode = "plain";
  Flag engine;
  Flag seed;
  Flag ways;
  Flag bytes;
};

void sample(const SampleFlags& flags);
void estimate(const EstimateFlags& flags);
void bench(const BenchFlags& flags);
void emit(const EmitFlags& flags);
void next(const NextFlags& flags);
void stream(const StreamFlags& flags);
void list();
void devices();

}  // namespace randjit::cli
