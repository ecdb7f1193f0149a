#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/value.h"

namespace brine::output {

struct Options {
  std::string outputter{};  // --out; empty: the function's own, else nested
  std::optional<int> indent{};
  bool color = false;
  std::string state_output = "full";
  bool state_verbose = true;
  Dict table{};  // the settings `out.table.NAME`, by NAME
};

/// The names that --out takes.
Strings outputter_names();

/// Formats `data`, usually a dict from minion id to return, with a final newline unless there is nothing to print.
/// `preferred` is the outputter that the function asks for, and `failed` colours a nested return red.
std::string format(const Value& data, const Options& options, std::string_view preferred = "", bool failed = false);
/// The same text, which may come in pieces.
void write(const Value& data, const Options& options, std::string_view preferred, bool failed,
           const std::function<void(std::string_view)>& take);

}  // namespace brine::output
