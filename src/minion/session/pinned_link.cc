#include "minion/session/pinned_link.h"

#include "base/data.h"
#include "base/digest.h"
#include "base/error.h"

namespace brine::minion {

Value PinnedLink::request(std::string_view command, Dict fields) {
  if (!is_brine_) return master_.request(command, std::move(fields));
  constexpr std::size_t name_bytes = 12;
  if (run_.empty()) run_ = to_hex(random_bytes(name_bytes));
  fields.set("git_run", run_);
  if (!view_.is_none()) fields.set("git_view", view_);
  Value reply = master_.request(command, fields);
  if (reply["git_view"].is_string() && reply["lost"].truthy()) {
    fields.set("git_commits", commits_);
    reply = master_.request(command, std::move(fields));
  }
  const bool is_wrapped = reply["git_view"].is_string() && (reply["commits"].is_dict() || reply["error"].is_string());
  if (!is_wrapped) return reply;
  view_ = reply["git_view"];
  if (reply["error"].is_string()) throw Error("{}", reply["error"]);
  merge_into(commits_, reply["commits"].as_dict());
  return reply["answer"];
}

Dict PinnedLink::fields_of_return() const {
  if (view_.is_none()) return {};
  Dict fields{{"git_run", run_}};
  if (!commits_.empty()) fields.set("git_commits", commits_);
  return fields;
}

}  // namespace brine::minion
