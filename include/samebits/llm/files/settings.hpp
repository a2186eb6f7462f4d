#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "samebits/core/error.hpp"

namespace samebits::detail::decoder {

using json = nlohmann::json;

/// Throws the cause alone. The model's constructor adds its path.
template <class... Args>
[[noreturn]] void refuse_file(std::string_view pattern, const Args&... args) {
  throw error(format(pattern, args...));
}

/// Text from a file, as a message may show it.
inline std::string in_quotes(std::string_view text) {
  constexpr std::size_t longest = 100;
  return json(text.substr(0, longest)).dump(-1, ' ', true, json::error_handler_t::replace);
}

/// Nothing copies or prints the result, since both would recurse as deep as a file says.
inline json parse_object(std::string_view what, std::string_view text) {
  constexpr std::size_t longest = 4 << 20;
  if (text.size() > longest)
    refuse_file("{} has {} bytes, and the limit is {}", what, text.size(), longest);
  try {
    json parsed = json::parse(text);
    if (!parsed.is_object()) refuse_file("{} is no JSON object", what);
    return parsed;
  } catch (const json::exception& fault) {
    refuse_file("{} is no valid JSON: {}", what, std::string_view(fault.what()).substr(0, 200));
  }
}

/// The entries of a config.json or of a GGUF's metadata, with their types and ranges checked. An
/// entry of null counts as left out, and one that is absent comes from the `defaults`.
class settings {
 public:
  /// Each key has `prefix` before it.
  explicit settings(const json& entries, std::string prefix = {}, const json* defaults = nullptr)
      : entries_(entries), prefix_(std::move(prefix)), defaults_(defaults) {}

  /// Null if it is left out.
  const json* find(const std::string& key) const {
    const auto in = [&](const json* all) {
      return all != nullptr && all->contains(prefix_ + key) ? &all->at(prefix_ + key) : nullptr;
    };
    const json* const found = in(&entries_) != nullptr ? in(&entries_) : in(defaults_);
    return found != nullptr && !found->is_null() ? found : nullptr;
  }

  bool has(const std::string& key) const { return find(key) != nullptr; }

  /// From `least` to 2^24.
  std::int64_t count(const std::string& key, std::optional<std::int64_t> usual = {},
                     std::int64_t least = 1) const {
    constexpr std::int64_t most = 1 << 24;
    if (usual && !has(key)) return *usual;
    const json& x = required(key);
    if (!x.is_number_integer() || x.get<double>() < static_cast<double>(least) ||
        x.get<double>() > most)
      refuse(key, format("must be a whole number from {} to {}", least, most));
    return x.get<std::int64_t>();
  }

  /// Positive and finite, unless it is `usual`.
  float real(const std::string& key, std::optional<float> usual = {}) const {
    if (usual && !has(key)) return *usual;
    const json& x = required(key);
    const double value = x.is_number() ? x.get<double>() : -1;
    if (usual && value == *usual) return *usual;
    if (!(value >= std::numeric_limits<float>::min() && value <= std::numeric_limits<float>::max()))
      refuse(key, "must be a positive number");
    return static_cast<float>(value);
  }

  bool flag(const std::string& key) const {
    if (has(key) && !find(key)->is_boolean()) refuse(key, "must be true or false");
    return has(key) && find(key)->get<bool>();
  }

  std::string text(const std::string& key, const std::optional<std::string>& usual = {}) const {
    if (usual && !has(key)) return *usual;
    if (!required(key).is_string()) refuse(key, "must be text");
    return required(key).get<std::string>();
  }

  /// An inner object, which is empty if it is left out.
  const json& object(const std::string& key) const {
    static const json none = json::object();
    if (has(key) && !find(key)->is_object()) refuse(key, "must be an object");
    return has(key) ? *find(key) : none;
  }

  [[noreturn]] void refuse(const std::string& key, std::string_view why) const {
    refuse_file("its setting {} {}", in_quotes(prefix_ + key), why);
  }

 private:
  const json& required(const std::string& key) const {
    if (!has(key)) refuse(key, "is missing");
    return *find(key);
  }

  const json& entries_;
  std::string prefix_;
  const json* defaults_;
};

}  // namespace samebits::detail::decoder
