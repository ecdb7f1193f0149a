#include "function/reaction.h"

#include "base/data.h"
#include "base/error.h"
#include "base/text.h"

namespace brine {
namespace {

/// Fields are written as a dict, or as a list of dicts.
Dict gather(const Value& written) {
  Dict gathered;
  for (const Value& entry : to_list(written)) gathered.update(entry.as_dict());
  return gathered;
}

/// Takes `arg`, `kwarg` and `args` out of `fields`.
Args take_arguments(Dict& fields) {
  Args args{to_list(fields.get("arg")), gather(fields.get("kwarg"))};
  for (const Value& entry : to_list(fields.get("args"))) {
    entry.is_dict() ? args.keywords.update(entry.as_dict()) : args.positional.push_back(entry);
  }
  for (const char* name : {"arg", "kwarg", "args"}) fields.erase(name);
  return args;
}

}  // namespace

Reaction Reaction::parse(const Value& name, const Value& written) {
  const Strings parts = split(name.str(), ".", 1);
  if (!contains({"local", "cmd", "runner", "wheel"}, parts.front())) {
    throw Error(name.pos(), "'{}' must start with local., runner. or wheel.", name);
  }
  Reaction reaction;
  reaction.is_runner = parts.front() == "runner" || parts.front() == "wheel";
  reaction.function = parts.back();
  Dict fields = gather(written);
  reaction.args = take_arguments(fields);
  if (reaction.is_runner) {
    reaction.args.keywords.update(fields);
    return reaction;
  }
  for (const auto& [field, value] : fields) {
    if (!contains(
            {"tgt", "tgt_type", "expr_form", "delimiter", "metadata", "timeout", "ret", "ret_config", "ret_kwargs"},
            field.str())) {
      throw Error(field.pos(), "'{}' is not supported in a reaction; arguments of {} go under 'args'", field,
                  reaction.function);
    }
    reaction.options.set(field == Value("expr_form") ? "tgt_type" : field, value);
  }
  if (!fields.contains("tgt")) throw Error(name.pos(), "'{}' needs a tgt", name);
  return reaction;
}

}  // namespace brine
