#include "messages/job_return.h"

#include <algorithm>
#include <cstdlib>

#include "base/error.h"
#include "messages/fields.h"

namespace brine {
namespace {

int retcode_of(const Value& retcode) {
  if (retcode.is_int()) return static_cast<int>(std::clamp<std::int64_t>(retcode.as_int(), -255, 255));
  int worst = 0;
  const auto weigh = [&](const Value& one) {
    if (const int code = retcode_of(one); std::abs(code) > std::abs(worst)) worst = code;
  };
  if (retcode.is_dict()) {
    for (const auto& entry : retcode.as_dict()) weigh(entry.value);
  } else if (retcode.is_sequence()) {
    for (const Value& one : retcode.as_list()) weigh(one);
  }
  return worst;
}

}  // namespace

JobReturn JobReturn::from_load(const Value& load) {
  if (!load.as_dict().contains("return")) throw Error("it holds no return");
  FieldReader fields(load);
  return {.jid = fields.take_text("jid"),
          .minion = fields.take_text("id"),
          .value = fields.take("return"),
          .retcode = fields.take("retcode"),
          .success = fields.take("success"),
          .outputter = fields.take_text("out"),
          .function = fields.take("fun"),
          .arguments = fields.take("fun_args"),
          .schedule = fields.take_text("schedule"),
          .unpublished = fields.take("unpublished").truthy(),
          .other = fields.take_rest()};
}

Dict JobReturn::to_load() const {
  Dict load{{"return", value}};
  set_given(load, {{"success", success},
                   {"retcode", retcode},
                   {"jid", jid},
                   {"id", minion},
                   {"fun", function},
                   {"fun_args", arguments},
                   {"out", outputter},
                   {"schedule", schedule}});
  if (unpublished) load.set("unpublished", true);
  load.update(other);
  return load;
}

int JobReturn::worst_retcode() const { return retcode_of(retcode); }

std::string return_tag(std::string_view jid, std::string_view minion) {
  return fmt::format("salt/job/{}/ret/{}", jid, minion);
}

}  // namespace brine
