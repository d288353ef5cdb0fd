#include <nlohmann/json.hpp>

#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/names.hpp"
#include "randjit/distributions/key.hpp"

namespace randjit {
namespace {

constexpr int state_version = 1;

}  // namespace

std::string Generator::save() const {
  // 32-bit words survive tools that read JSON numbers as doubles.
  return nlohmann::ordered_json{
      {"version", state_version}, {"key", key_.words()}, {"calls", calls()}}
      .dump();
}

Generator Generator::restore(std::string_view saved) {
  const auto state = nlohmann::json::parse(saved, nullptr, false);
  if (state.contains("version") && state["version"] != state_version &&
      state["version"].is_number()) {
    detail::reject("the generator state has version {}; this release reads version {}",
                   state["version"].dump(), state_version);
  }
  const auto is_word = [](const nlohmann::json& word) {
    return word.is_number_unsigned() && word.get<u64>() <= max_bits(DType::u32);
  };
  if (!state.contains("version") || state["version"] != state_version || !state.contains("calls") ||
      !state["calls"].is_number_unsigned() || !state.contains("key") || !state["key"].is_array() ||
      state["key"].size() != 4 || !std::ranges::all_of(state["key"], is_word)) {
    detail::reject(
        "the generator state is {}; it must be JSON with version, key (four 32-bit words) and "
        "calls, as Generator::save writes it",
        detail::quoted(saved));
  }
  return Generator(Key::from_words(state["key"].get<std::array<u32, 4>>()),
                   state["calls"].get<u64>());
}

}  // namespace randjit
