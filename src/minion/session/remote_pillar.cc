#include "minion/session/remote_pillar.h"

namespace brine::minion {

Dict pillar_fields(const PillarRequest& request) {
  const auto or_none = [](const std::string& name) { return name.empty() ? Value() : Value(name); };
  Dict fields{{"grains", request.grains},
              {"saltenv", or_none(request.saltenv)},
              {"pillarenv", or_none(request.pillarenv)},
              {"pillar_override", request.overrides.is_none() ? Value(Dict()) : request.overrides},
              {"extra_minion_data", Dict()},
              {"ver", "2"}};
  if (request.bypass_cache) fields.set("clean_cache", true);
  if (!request.external.is_none()) fields.set("ext", request.external);
  return fields;
}

PillarRequest usual_pillar_request(const config::Config& config, const Value& grains) {
  const bool follows_saltenv = config.flag("pillarenv_from_saltenv") && !config.flag("pillarenv");
  return {config.text("id"), grains, config.text("saltenv"),
          follows_saltenv ? config.text("saltenv") : config.text("pillarenv")};
}

}  // namespace brine::minion
