#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "function/context.h"

namespace brine::modules {

/// A dict in a private file of the `cachedir`, which Salt keeps in the same place and form. Jobs may share it.
class StoredDict {
 public:
  StoredDict(const Context& context, std::string_view relative_path);

  /// Empty when there is no file. A damaged one throws, so that the next edit does not write over it.
  Dict read() const;
  /// Under a lock. A dict that ends empty leaves no file.
  void edit(const std::function<void(Dict&)>& change) const;

 private:
  std::string path_;
  std::string lock_path_;
};

}  // namespace brine::modules
