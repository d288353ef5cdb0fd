#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>
#include <set>

#include "json_scope.hpp"
#include "randjit/core/detail/fail.hpp"
#include "randjit/core/detail/names.hpp"
#include "randjit/distributions/request.hpp"

namespace randjit {
namespace {

using detail::JsonScope;
using detail::reject;
using nlohmann::json;

constexpr u64 format_version = 1;

[[noreturn]] void reject_value(std::string_view field, const json& value,
                               std::string_view allowed) {
  constexpr std::size_t longest = 60;
  const std::string text = value.dump(-1, ' ', true);
  reject("the request's {} is {}{}; it must be {}", field, text.substr(0, longest),
         text.size() > longest ? "..." : "", allowed);
}

/// The run of letters and minus signs that holds the character at `at`.
std::string_view word_at(std::string_view text, std::size_t at) {
  constexpr std::string_view letters = "-ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
  if (at >= text.size() || letters.find(text[at]) == std::string_view::npos) return {};
  const std::size_t begin = text.find_last_not_of(letters, at) + 1;
  return text.substr(begin, text.find_first_not_of(letters, at) - begin);
}

/// What to write for a word that Python prints and JSON lacks. Empty for any other word.
std::string_view json_spelling(std::string_view word) {
  const std::string lower = detail::lowercase(word);
  if (lower == "infinity" || lower == "inf") return R"("inf", with the quotes)";
  if (lower == "-infinity" || lower == "-inf") return R"("-inf", with the quotes)";
  if (lower == "nan") return R"("nan", with the quotes)";
  if (word == "True") return "true";
  if (word == "False") return "false";
  return word == "None" ? "null" : "";
}

[[noreturn]] void reject_text(std::string_view what, std::string_view text,
                              const json::exception& error) {
  // JSON starts with an ASCII character, which has a zero byte in UTF-16 and UTF-32.
  if (text.substr(0, 4).find('\0') != std::string_view::npos) {
    reject("{} has zero bytes, as UTF-16 does; it must be JSON in UTF-8", what);
  }
  std::string_view reason = error.what();
  reason.remove_prefix(reason.find(']') + 2);
  if (const auto* syntax = dynamic_cast<const json::parse_error*>(&error)) {
    const std::string_view word = word_at(text, syntax->byte - 1);
    if (const std::string_view spelling = json_spelling(word); !spelling.empty()) {
      reject("{} must be JSON, which has no {} ({}); write {}", what, word,
             reason.substr(0, reason.find(':')), spelling);
    }
  }
  // What follows "last read" is the user's own bytes, of any length and encoding.
  reject("{} must be JSON: {}", what,
         reason.substr(0, std::min<std::size_t>(reason.find("; last read"), 220)));
}

/// Errors call the text `what`.
json parse(std::string_view what, std::string_view text) {
  std::vector<std::set<std::string>> open_objects;
  const auto inspect = [&](int depth, json::parse_event_t event, const json& parsed) {
    using enum json::parse_event_t;
    if (depth > static_cast<int>(max_rank) + 2) {
      reject("{} is nested too deeply; a list may have at most {} axes", what, max_rank);
    }
    if (event == object_start) open_objects.emplace_back();
    if (event == object_end) open_objects.pop_back();
    if (event == key && !open_objects.back().insert(parsed.get<std::string>()).second) {
      reject("{} has {} twice; give it once", what, detail::quoted(parsed.get<std::string>()));
    }
    return true;
  };
  try {
    return json::parse(text, inspect, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const json::exception& error) {
    reject_text(what, text, error);
  }
}

const std::string& read_text(std::string_view field, const json& value) {
  if (!value.is_string()) reject_value(field, value, "a string");
  return value.get_ref<const std::string&>();
}

/// 1e6 and 42.0 count, but no float so large that reading it may have rounded it.
std::optional<u64> as_whole(const json& value) {
  if (value.is_number_unsigned()) return value.get<u64>();
  if (!value.is_number()) return {};
  const Scalar number = value.get<f64>();
  if (!number.fits(DType::u64) || number.real() >= 0x1p53) return {};
  return number.bits_as(DType::u64);
}

u64 read_whole(std::string_view field, const json& value) {
  const std::optional<u64> whole = as_whole(value);
  if (!whole) reject_value(field, value, "a whole number from 0 to 2^64 - 1, written in digits");
  return *whole;
}

Dims read_dims(std::string_view field, const json& value) {
  Dims dims;
  for (const json& entry : value.is_array() ? value : json::array({value})) {
    const std::optional<u64> whole = as_whole(entry);
    if (!whole || *whole > u64{max_elements}) {
      reject_value(field, value, "a list of whole numbers from 0 to 2^60");
    }
    dims.push_back(static_cast<i64>(*whole));
  }
  return dims;
}

Scalar read_number(std::string_view field, const json& value) {
  if (value.is_number_float()) return value.get<f64>();
  if (value.is_number_unsigned() && value.get<u64>() > max_bits(DType::i64))
    return value.get<u64>();
  if (value.is_number()) return value.get<i64>();
  if (value.is_boolean()) return value.get<bool>() ? 1 : 0;
  // JSON has no way to write these as numbers.
  if (value == "inf") return HUGE_VAL;
  if (value == "-inf") return -HUGE_VAL;
  if (value == "nan") return std::nan("");
  reject_value(field, value, R"(a number, "inf", "-inf" or a list of them)");
}

/// Whether a foreign stream's parameter is a choice, such as "f32", and not a number.
bool is_word(const json& value) {
  return value.is_string() && value != "inf" && value != "-inf" && value != "nan";
}

std::vector<u64> read_words(std::string_view field, const json& value) {
  if (!value.is_array() || value.empty()) reject_value(field, value, "a list of whole numbers");
  std::vector<u64> words;
  for (const json& entry : value) words.push_back(read_whole(field, entry));
  return words;
}

Key read_key(const json& value) {
  std::array<u32, 4> words{};
  for (std::size_t n = 0; n < words.size(); ++n) {
    const bool listed = value.is_array() && value.size() == words.size();
    const std::optional<u64> word = listed ? as_whole(value[n]) : std::nullopt;
    if (!word || *word > max_bits(DType::u32)) {
      reject_value("key", value, "a key's four 32-bit words, unless a foreign stream is named");
    }
    words[n] = static_cast<u32>(*word);
  }
  return Key::from_words(words);
}

Setting read_option(const std::string& name, const json& value) {
  const std::string field = "option " + detail::quoted(name);
  if (value.is_boolean()) return {name, value.get<bool>()};
  if (value.is_string()) return {name, value.get<std::string>()};
  if (value.is_array()) return {name, read_words(field, value)};
  return {name, read_whole(field, value)};
}

/// Takes from `object` the fields that only a foreign stream has, or reads in its own way.
std::optional<StreamCall> take_foreign(json& object) {
  const auto take = [&](const char* name) {
    json value = std::move(object[name]);
    object.erase(name);
    return value;
  };
  const json stream = take("stream");
  if (stream.is_null() || stream == "native") {
    for (const char* name : {"state", "options"}) {
      if (!take(name).is_null()) reject("the request has {}, which needs a foreign stream", name);
    }
    return {};
  }
  StreamCall call{std::string(find_stream(read_text("stream", stream)).name)};
  if (!take("engine").is_null()) reject("the request has engine, which needs the native stream");
  if (const json seed = take("seed"); !seed.is_null()) {
    const bool negative = seed.is_number_integer() && !seed.is_number_unsigned();
    call.seed = negative ? Scalar(seed.get<i64>()) : read_whole("seed", seed);
  }
  if (const json key = take("key"); !key.is_null()) call.key = read_words("key", key);
  if (const json state = take("state"); !state.is_null()) call.state = read_words("state", state);
  const json options = take("options");
  if (!options.is_null() && !options.is_object()) reject_value("options", options, "an object");
  for (const auto& option : options.items()) {
    if (!option.value().is_null())
      call.options.push_back(read_option(option.key(), option.value()));
  }
  for (const auto& param : object["params"].items()) {
    if (is_word(param.value()))
      call.params.push_back({param.key(), param.value().get<std::string>()});
  }
  return call;
}

void read_elements(std::string_view field, const json& value, std::size_t axis, ParamArray& array) {
  if (axis == array.shape.size()) return array.values.push_back(read_number(field, value));
  if (!value.is_array() || std::ssize(value) != array.shape[axis]) {
    reject_value(fmt::format("row of {}", field), value,
                 fmt::format("a list of {}, like the first", array.shape[axis]));
  }
  for (const json& entry : value) read_elements(field, entry, axis + 1, array);
}

RequestParam read_param(const std::string& name, const json& value) {
  const std::string field = "parameter " + detail::quoted(name);
  if (!value.is_array()) return {name, read_number(field, value)};
  ParamArray array;
  for (const json* first = &value; first->is_array(); first = &first->front()) {
    array.shape.push_back(std::ssize(*first));
    if (first->empty()) break;
  }
  read_elements(field, value, 0, array);
  return {name, std::move(array)};
}

std::vector<std::string> read_texts(const std::string& field, const json& value) {
  if (!value.is_array()) reject_value(field, value, "a list of strings");
  std::vector<std::string> texts;
  for (const json& entry : value) {
    texts.push_back(read_text(fmt::format("{}[{}]", field, texts.size()), entry));
  }
  return texts;
}

Definition read_family(const std::string& name, const json& value) {
  constexpr auto keys = std::to_array<std::string_view>({"params", "constraints", "expression"});
  const std::string path = "families." + detail::quoted(name);
  if (!value.is_object()) reject_value(path, value, R"(an object with an "expression")");
  Definition family{.name = name, .expression = {}};
  for (const auto& field : value.items()) {
    const std::string& key = field.key();
    if (std::ranges::count(keys, key) == 0) detail::reject_unknown(path + " field", key, keys);
    if (field.value().is_null()) continue;
    const std::string place = fmt::format("{}.{}", path, key);
    if (key == "params") family.params = read_texts(place, field.value());
    if (key == "constraints") family.constraints = read_texts(place, field.value());
    if (key == "expression") family.expression = read_text(place, field.value());
  }
  if (family.expression.empty()) reject("the request's {} has no expression; give one", path);
  return family;
}

constexpr auto field_names = std::to_array<std::string_view>(
    {"distribution", "params", "dtype", "shape", "seed", "engine", "global_shape", "start",
     "stream", "key", "state", "options", "version", "families", "$schema"});

void read_field(Request& request, const std::string& name, const json& value) {
  if (name == "distribution") request.distribution = read_text(name, value);
  if (name == "dtype") request.dtype = parse_dtype(read_text(name, value));
  if (name == "shape") request.shape = read_dims(name, value);
  if (name == "seed") request.seed = read_whole(name, value);
  if (name == "key") request.key = read_key(value);
  if (name == "engine") request.engine = parse_engine(read_text(name, value));
  if (name == "global_shape") request.global_shape = read_dims(name, value);
  if (name == "start") request.start = read_dims(name, value);
  if (name == "$schema") read_text(name, value);
  if (name == "families") {
    if (!value.is_object()) reject_value(name, value, "an object with a field for each family");
    for (const auto& family : value.items()) {
      request.families.push_back(read_family(family.key(), family.value()));
    }
  }
  if (name == "params") {
    if (!value.is_object()) reject_value(name, value, R"(an object such as {"std": 2})");
    for (const auto& param : value.items()) {
      if (request.foreign && is_word(param.value())) continue;
      request.params.push_back(read_param(param.key(), param.value()));
    }
  }
}

json write_number(Scalar number) {
  if (number.type() == DType::u64) return number.bits();
  if (number.type() == DType::i64) return static_cast<i64>(number.bits());
  if (std::isnan(number.real())) return "nan";
  return std::isinf(number.real()) ? json(number.to_string()) : json(number.real());
}

json write_elements(const ParamArray& array, std::size_t axis, std::size_t& next) {
  if (axis == array.shape.size()) return write_number(array.values[next++]);
  json list = json::array();
  for (i64 n = 0; n < array.shape[axis]; ++n) list.push_back(write_elements(array, axis + 1, next));
  return list;
}

json write_elements(const TensorSpec& spec, std::size_t axis, const char* first) {
  if (axis == spec.shape.size()) {
    u64 bits = 0;
    std::memcpy(&bits, first, size_of(spec.dtype));
    return write_number(Scalar::from_bits(spec.dtype, bits));
  }
  json list = json::array();
  for (i64 n = 0; n < spec.shape[axis]; ++n) {
    const i64 offset = n * spec.strides[axis] * size_of(spec.dtype);
    list.push_back(write_elements(spec, axis + 1, first + offset));
  }
  return list;
}

json write_param(const RequestParam& param) {
  if (const auto* tensor = std::get_if<OwnedTensor>(&param.value)) {
    return write_elements(tensor->spec, 0, static_cast<const char*>(tensor->ref().data()));
  }
  const auto* array = std::get_if<ParamArray>(&param.value);
  if (array == nullptr) return write_number(std::get<Scalar>(param.value));
  if (element_count(array->shape) != std::ssize(array->values)) {
    reject("parameter {} has {} values; they must fill its shape {}", detail::quoted(param.name),
           array->values.size(), array->shape.to_string());
  }
  std::size_t next = 0;
  return write_elements(*array, 0, next);
}

json write_setting(const Setting& setting) {
  if (const auto* flag = std::get_if<bool>(&setting.value)) return *flag;
  if (const auto* number = std::get_if<Scalar>(&setting.value)) return write_number(*number);
  if (const auto* text = std::get_if<std::string>(&setting.value)) return *text;
  if (const auto* words = std::get_if<std::vector<u64>>(&setting.value)) return *words;
  reject("{} is a borrowed tensor; a request must hold its values", detail::quoted(setting.name));
}

void write_foreign(const StreamCall& call, json& object) {
  object.erase("engine");
  object.erase("seed");
  object["stream"] = call.stream;
  if (call.seed) object["seed"] = write_number(*call.seed);
  if (!call.key.empty()) object["key"] = call.key;
  if (!call.state.empty()) object["state"] = call.state;
  for (const Setting& option : call.options) object["options"][option.name] = write_setting(option);
  for (const Setting& param : call.params) object["params"][param.name] = write_setting(param);
}

json write_dims(const Dims& dims) { return std::vector(dims.begin(), dims.end()); }

}  // namespace

RequestParam RequestParam::from_json(const std::string& name, std::string_view text) {
  const JsonScope scope(text.size());
  return read_param(name, parse("the list", text));
}

Request Request::from_json(std::string_view text) {
  const JsonScope scope(text.size());
  json object = parse("the request", text);
  if (!object.is_object()) reject_value("text", object, "one object, in braces");
  // First, since a later version's fields would be unknown here.
  if (const auto version = object.find("version");
      version != object.end() && !version->is_null() && *version != format_version) {
    reject_value("version", *version, "1 in this release");
  }
  Request request;
  request.foreign = take_foreign(object);
  for (const auto& field : object.items()) {
    if (std::ranges::count(field_names, field.key()) == 0) {
      detail::reject_unknown("request field", field.key(), field_names);
    }
    if (!field.value().is_null()) read_field(request, field.key(), field.value());
  }
  if (request.key && !object["seed"].is_null()) {
    reject("the request has both seed and key; give one of them");
  }
  if (request.distribution.empty()) {
    reject(R"(the request has no distribution; give one, as in "distribution": "normal")");
  }
  return request;
}

std::string Request::to_json() const {
  std::size_t numbers = 0;
  for (const auto& [name, value] : params) {
    if (const auto* array = std::get_if<ParamArray>(&value)) numbers += array->values.size();
    if (const auto* tensor = std::get_if<OwnedTensor>(&value)) numbers += tensor->ref().size();
  }
  const JsonScope scope(4 * numbers);
  json object{{"version", format_version},
              {"distribution", distribution},
              {"params", json::object()},
              {"seed", seed},
              {"engine", name_of(engine)}};
  for (const RequestParam& param : params) object["params"][param.name] = write_param(param);
  for (const Definition& family : families) {
    object["families"][family.name] = {{"params", family.params},
                                       {"constraints", family.constraints},
                                       {"expression", family.expression}};
  }
  if (key) {
    object.erase("seed");
    object["key"] = key->words();
  }
  if (dtype) object["dtype"] = name_of(*dtype);
  if (shape) object["shape"] = write_dims(*shape);
  if (global_shape) object["global_shape"] = write_dims(*global_shape);
  if (start) object["start"] = write_dims(*start);
  if (foreign) write_foreign(*foreign, object);
  return object.dump(-1, ' ', false, json::error_handler_t::replace);
}

}  // namespace randjit
