#pragma once

#include <string_view>

/// Who is behind a run, where its job's `user` does not say. The history shows these; they give nobody any right.
namespace brine {

/// Among a job's other fields: who had the master start the runner that published it.
inline constexpr std::string_view started_by_key = "started_by";
/// The same, in that runner's settings.
inline constexpr std::string_view started_by_setting = "__started_by";
/// Among a return's other fields: the account that ran salt-call.
inline constexpr std::string_view called_by_key = "called_by";

}  // namespace brine
