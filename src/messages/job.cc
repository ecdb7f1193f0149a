#include "messages/job.h"

#include "base/data.h"
#include "messages/fields.h"

namespace brine {

Job Job::from_load(const Value& load) {
  FieldReader fields(load);
  Job job{.target = fields.take("tgt"),
          .target_type = fields.take_text("tgt_type", "glob"),
          .function = fields.take("fun"),
          .arguments = to_list(fields.take("arg")),
          .delimiter = fields.take_text("delimiter", ":"),
          .metadata = fields.take("metadata"),
          .start_event = fields.take("start_event").truthy(),
          .jid = fields.take_text("jid"),
          .user = fields.take_text("user"),
          .peer = fields.take_text("id"),
          .returner = fields.take_text("ret"),
          .schedule = fields.take_text("schedule"),
          .unpublished = fields.take("unpublished").truthy(),
          .wants_return = fields.take("return_job") != false,
          .master = fields.take_text("master")};
  if (const Value pid = fields.take("pid"); pid.is_int()) job.pid = static_cast<int>(pid.as_int());
  job.other = fields.take_rest();
  return job;
}

Dict Job::to_load() const {
  Dict load{{"fun", function}, {"arg", arguments}, {"tgt", target}, {"tgt_type", target_type}};
  if (!unpublished) load.set("ret", returner);  // Salt's minion expects it
  set_given(
      load,
      {{"user", user}, {"metadata", metadata}, {"id", peer}, {"jid", jid}, {"schedule", schedule}, {"master", master}});
  if (delimiter != ":") load.set("delimiter", delimiter);
  if (start_event) load.set("start_event", true);
  if (unpublished) load.set("unpublished", true);
  if (!wants_return) load.set("return_job", false);
  if (pid) load.set("pid", *pid);
  load.update(other);
  return load;
}

Job Job::for_minions(const Strings& ids) const {
  Job job = *this;
  job.target = ids;
  job.target_type = "list";
  return job;
}

std::string job_tag(std::string_view jid, std::string_view what) { return fmt::format("salt/job/{}/{}", jid, what); }

}  // namespace brine
