#include "minion/returns.h"

#include "base/error.h"
#include "formats/msgpack.h"
#include "messages/fields.h"
#include "wire/endpoint.h"
#include "wire/names.h"

namespace brine::minion {
namespace {

JobReturn assemble(const Job& job, const JobResult& result) {
  JobReturn returned{.jid = job.jid,
                     .value = result.value,
                     .retcode = result.retcode,
                     .success = result.success,
                     .outputter = result.outputter,
                     .function = job.function,
                     .arguments = job.arguments,
                     .schedule = job.schedule,
                     .unpublished = job.unpublished};
  set_given(returned.other,
            {{"user", job.user}, {"metadata", job.metadata}, {"master_id", job.other.get("master_id")}});
  return returned;
}

void check_limits(const Dict& load) {
  constexpr std::size_t room_for_envelope = 1 << 20;
  const std::string packed = formats::write_msgpack(load);
  constexpr std::size_t max_size = wire::max_frame_size - room_for_envelope;
  if (packed.size() > max_size) throw Error("it takes {} bytes, and the limit is {}", packed.size(), max_size);
  constexpr std::size_t max_values = wire::max_load_values - wire::max_envelope_values;
  if (packed.size() > max_values) formats::parse_msgpack(packed, formats::MsgpackDialect::raw, max_values);
}

}  // namespace

JobReturn make_return(const Job& job, const JobResult& result) {
  try {
    JobReturn returned = assemble(job, result);
    check_limits(returned.to_load());
    return returned;
  } catch (const Error& error) {
    JobReturn returned = make_failure(job, "The job ran, but its result cannot be sent: " + error.message());
    returned.arguments = List();
    return returned;
  }
}

JobReturn make_failure(const Job& job, std::string message) {
  return assemble(job, {.value = std::move(message), .retcode = 1, .outputter = "nested"});
}

}  // namespace brine::minion
