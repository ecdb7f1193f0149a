#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/error.h"
#include "base/value.h"

namespace brine::state {

using Errors = std::vector<Error>;

/// One module's part of an ID, such as "file.managed: [...]".
struct Declaration {
  std::string module;
  Pos pos;
  /// The function's name and one dict for each argument, in the order written.
  List items;

  /// None when there is none, as is allowed under `extend`.
  Value function() const;
  /// The last value that the argument is given.
  const Value* find(std::string_view argument) const;
};

/// An ID with all that is declared under it.
struct Block {
  Value id;
  std::string sls;
  std::string saltenv;
  Strings included_from{};  // the SLS that included it, the one that included that, and so on
  std::vector<Declaration> declarations{};
  std::vector<Pos> extended_at{};

  Declaration* find(std::string_view module);
};

/// What a set of SLS files declares: Salt's "high data".
struct HighState {
  std::vector<Block> blocks;
  std::vector<Block> extensions;
  List exclusions;  // each {sls: pattern} or {id: name}
  /// Every SLS that was rendered, even to nothing, with the file that first included it.
  std::unordered_map<std::string, std::string> includer_of;
  Errors errors;
  Errors passed_over;  // see function/passed_over.h

  /// Adds the IDs, `extend` and `exclude` of one rendered file, and an Error for each that is malformed.
  void add_document(const Dict& document, const Block& origin);
  /// Adds an Error for each ID that two files declare.
  void check_unique_ids();

  /// As `state.show_sls` prints it.
  Value to_value() const;
};

}  // namespace brine::state
