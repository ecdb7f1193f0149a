#pragma once

#include <string_view>

/// Who is behind a run, where its job's `user` does not say. The history shows it; it gives nobody any right.
namespace brine {

/// Among a job's other fields: who had the master start the runner that published it.
inline constexpr std::string_view started_by_key = "started_by";
/// The same, in that runner's settings.
inline constexpr std::string_view started_by_setting = "__started_by";
/// Among the other fields of a return of `salt-call`: the account that ran it, by the minion's own word.
inline constexpr std::string_view called_by_key = "called_by";

}  // namespace brine
