#include "state/retry.h"

#include "base/chance.h"
#include "base/text.h"

namespace brine::state {

RetryPolicy::RetryPolicy(const Value& retry) {
  if (!retry.is_dict() && !retry.truthy()) return;
  attempts = 2;
  if (retry.is_bool()) return;
  if (!retry.is_dict()) {
    passed_over.push_back(
        Error(retry.pos(), "'retry' must be True or a dictionary, not {}, so the defaults apply", retry.repr()));
    return;
  }
  const Strings options = {"until", "attempts", "interval", "splay"};
  for (const auto& [key, value] : retry.as_dict()) {
    const std::string name = key.str();
    const bool is_flag = name == "until";
    if (!contains(options, name)) {
      passed_over.push_back(
          Error(key.pos(), "'retry' has no option '{}', so it is ignored", name).suggest(name, options));
    } else if (!value.is_bool() && (is_flag || !value.is_int())) {
      passed_over.push_back(Error(key.pos(), "'{}' of 'retry' must be {}, not {}, so its default applies", name,
                                  is_flag ? "True or False" : "a whole number", value.repr()));
    } else if (is_flag) {
      until = value.as_bool();
    } else {
      (name == "attempts" ? attempts : name == "interval" ? interval : splay) = value.as_int();
    }
  }
}

double RetryPolicy::pause() const {
  return static_cast<double>(interval) + static_cast<double>(splay) * random_share();
}

}  // namespace brine::state
