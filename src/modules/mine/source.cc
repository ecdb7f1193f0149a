#include "modules/mine/source.h"

namespace brine::modules {

MineSource::MineSource(const Value& name, Args given) : function(name), args(std::move(given)) {
  const auto take = [this](std::string_view keyword) {
    Value value = args.keywords.get(keyword);
    args.keywords.erase(keyword);
    return value;
  };
  if (const Value named = take("mine_function"); !named.is_none()) function = named;
  allow_tgt = take("allow_tgt");
  allow_tgt_type = take("allow_tgt_type");
}

MineSource MineSource::configured(const Value& name, const Value& written) {
  Args args;
  if (written.is_dict()) args.keywords = written.as_dict();
  for (const Value& item : written.is_sequence() ? written.as_list() : List()) {
    item.is_dict() && item.as_dict().size() == 1 ? args.keywords.update(item.as_dict())
                                                 : args.positional.push_back(item);
  }
  return {name, std::move(args)};
}

Value MineSource::entry(Context& context) const {
  Value value = context.call(function.str(), args);
  if (allow_tgt.is_none()) return value;
  Dict guarded{{"__data__", std::move(value)}, {"__saltmine_acl__", 1}, {"allow_tgt", allow_tgt}};
  if (!allow_tgt_type.is_none()) guarded.set("allow_tgt_type", allow_tgt_type);
  return guarded;
}

}  // namespace brine::modules
