#include "minion/returns.h"

#include "base/error.h"
#include "formats/msgpack.h"
#include "wire/names.h"
#include "wire/socket.h"

namespace brine::minion {
namespace {

Dict assemble(const Value& job, const JobResult& result) {
  Dict load{{"success", result.success}, {"return", result.value}, {"retcode", result.retcode},
            {"jid", job["jid"]},         {"fun", job["fun"]},      {"fun_args", job["arg"]}};
  if (!result.outputter.empty()) load.set("out", result.outputter);
  for (const char* name : {"user", "metadata", "master_id", "schedule", "unpublished"}) {
    if (!job[name].is_none()) load.set(name, job[name]);
  }
  return load;
}

void check_limits(const Dict& load) {
  constexpr std::size_t room_for_envelope = 1 << 20;
  const std::string packed = formats::write_msgpack(load);
  if (packed.size() > wire::max_frame_size - room_for_envelope) throw Error("it takes {} bytes", packed.size());
  constexpr std::size_t max_values = wire::max_load_values - wire::max_envelope_values;
  if (packed.size() > max_values) formats::parse_msgpack(packed, formats::MsgpackDialect::raw, max_values);
}

}  // namespace

Dict make_return(const Value& job, const JobResult& result) {
  try {
    Dict load = assemble(job, result);
    check_limits(load);
    return load;
  } catch (const Error& error) {
    Dict load = make_failure(job, "The job ran, but its result cannot be sent: " + error.message());
    load.set("fun_args", List());
    return load;
  }
}

Dict make_failure(const Value& job, std::string message) {
  return assemble(job, {.value = std::move(message), .retcode = 1, .outputter = "nested"});
}

}  // namespace brine::minion
