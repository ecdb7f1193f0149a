#include "state/gather.h"

#include <unordered_set>

#include "base/text.h"
#include "os/timeline.h"
#include "render/sls_files.h"

namespace brine::state {
namespace {

constexpr std::size_t deepest_include = 200;
/// Salt numbers the states that have no `order` from here, so that small explicit numbers come first.
constexpr std::int64_t first_automatic_order = 10000;

class Gatherer {
 public:
  explicit Gatherer(Context& context) : context_(context) {}

  void add_assignments(const std::vector<render::Assignment>& assignments) {
    for (const render::Assignment& assignment : assignments) {
      if (!contains(top_environments_, assignment.saltenv)) top_environments_.push_back(assignment.saltenv);
    }
    for (const std::string& saltenv : top_environments_) announce(saltenv, assignments);
    for (const render::Assignment& assignment : assignments) {
      add_pattern(assignment.saltenv, assignment.sls.str(), assignment.sls.pos());
    }
  }

  void add_document(const Value& document, const render::Template& source) {
    if (!document.truthy()) return;
    if (!document.is_dict()) throw Error(document.pos(), "SLS {} does not render to a dictionary", source.sls);
    Block origin{{}, source.sls, source.saltenv};
    for (auto open = open_files_.rbegin(); open != open_files_.rend(); ++open) {
      if (open != open_files_.rbegin()) origin.included_from.push_back(open->name);
    }

    // A file's own states are listed before those that it includes, yet are numbered to run after them.
    const std::size_t first_own = high_.blocks.size();
    const std::size_t earlier_errors = high_.errors.size();
    high_.add_document(document.as_dict(), origin);
    const std::size_t end_of_own = high_.blocks.size();
    for (std::size_t error = earlier_errors; error < high_.errors.size(); ++error) add_trail(high_.errors[error]);
    const std::vector<Block> own_extensions = take_extensions_of(source.sls);
    if (const Value* includes = document.as_dict().find("include")) add_includes(*includes, source);
    // Likewise its extensions are applied after theirs, and so win.
    high_.extensions.insert(high_.extensions.end(), own_extensions.begin(), own_extensions.end());
    for (std::size_t block = first_own; block < end_of_own; ++block) number(high_.blocks[block]);
  }

  void report(Error error) {
    add_trail(error);
    high_.errors.push_back(std::move(error));
  }

  HighState finish() {
    high_.check_unique_ids();
    return std::move(high_);
  }

 private:
  struct OpenFile {
    std::string saltenv;
    std::string name;
    Pos wanted_at;
  };

  /// Lets a master send all that a top file assigns in one answer.
  void announce(const std::string& saltenv, const std::vector<render::Assignment>& assignments) const {
    Strings paths;
    for (const render::Assignment& assignment : assignments) {
      if (assignment.saltenv != saltenv) continue;
      for (std::string& path : render::sls_paths(assignment.sls.str())) paths.push_back(std::move(path));
    }
    context_.files().expect(saltenv, paths);
  }

  void add_pattern(const std::string& saltenv, const std::string& pattern, Pos wanted_at) {
    for (const std::string& name : render::expand_sls_pattern(context_.files(), saltenv, pattern)) {
      if (visited_.insert(saltenv + ":" + name).second) add_sls(saltenv, name, wanted_at);
    }
  }

  void add_sls(const std::string& saltenv, const std::string& name, Pos wanted_at) {
    const auto source = render::find_sls(context_.files(), saltenv, name);
    if (!source) return report(missing(saltenv, name, wanted_at));
    high_.includer_of.emplace(name, open_files_.empty() ? "" : open_files_.back().name);
    open_files_.push_back({saltenv, name, wanted_at});
    try {
      if (open_files_.size() > deepest_include) throw Error("includes are nested more than {} deep", deepest_include);
      add_document(render::render_sls(context_, *source, wanted_at), *source);
    } catch (const Error& error) {
      report(error);
    }
    open_files_.pop_back();
  }

  Error missing(const std::string& saltenv, const std::string& name, Pos wanted_at) const {
    const Strings environments = context_.files().environments();
    if (!contains(environments, saltenv) && !contains(environments, "__env__")) {
      return Error(wanted_at, "No matching salt environment for environment '{}' found", saltenv)
          .suggest(saltenv, environments);
    }
    const Strings known = render::list_sls(context_.files(), saltenv);
    const bool is_included = !open_files_.empty();
    Error error = is_included ? Error(wanted_at, "Specified SLS {} in saltenv {} is not available on the salt master",
                                      name, saltenv)
                              : Error("No matching sls found for '{}' in env '{}'", name, saltenv);
    if (wanted_at && !is_included) error.note(wanted_at, "the top file assigns it here");
    return render::suggest_sls(error, name, known);
  }

  void add_includes(const Value& includes, const render::Template& including) {
    if (!includes.is_list()) {
      throw Error(includes.pos(), "Include Declaration in SLS {} is not formed as a list", including.sls);
    }
    for (const Value& item : includes.as_list()) {
      const bool names_environment = item.is_dict() && item.as_dict().size() == 1;
      const Value& written = names_environment ? item.as_dict().begin()->value : item;
      if (!written.is_string()) throw Error(item.pos(), "an include must be an SLS name, or 'environment: name'");
      const std::string name = render::resolve_include(written, including);
      std::string saltenv = names_environment ? item.as_dict().begin()->key.str() : including.saltenv;
      if (saltenv == "_xenv") saltenv = environment_that_has(name, including.saltenv, written.pos());
      add_pattern(saltenv, name, written.pos());
    }
  }

  /// "_xenv: name" means whichever of the minion's environments has the file, the including one by preference.
  std::string environment_that_has(const std::string& name, const std::string& preferred, Pos pos) const {
    Strings candidates = top_environments_;
    std::erase_if(candidates, [&](const auto& saltenv) { return !render::find_sls(context_.files(), saltenv, name); });
    if (candidates.empty() || contains(candidates, preferred)) return preferred;
    if (candidates.size() > 1) throw Error(pos, "Ambiguous include: {} is in {}", name, join(candidates, " and "));
    return candidates.front();
  }

  std::vector<Block> take_extensions_of(const std::string& sls) {
    auto first = high_.extensions.end();
    while (first != high_.extensions.begin() && (first - 1)->sls == sls) --first;
    std::vector<Block> taken(first, high_.extensions.end());
    high_.extensions.erase(first, high_.extensions.end());
    return taken;
  }

  void number(Block& block) {
    if (!automatic_order_) return;
    for (Declaration& declaration : block.declarations) {
      if (!declaration.find("order")) declaration.items.emplace_back(Dict{{order_key_, next_order_++}});
    }
  }

  void add_trail(Error& error) const {
    for (auto open = open_files_.rbegin(); open != open_files_.rend(); ++open) {
      error.note(open->wanted_at, "while rendering SLS '{}:{}'", open->saltenv, open->name);
    }
  }

  Context& context_;
  HighState high_;
  Strings top_environments_;
  std::unordered_set<std::string> visited_;
  std::vector<OpenFile> open_files_;
  bool automatic_order_ = context_.config().flag("state_auto_order");
  Value order_key_ = "order";
  std::int64_t next_order_ = first_automatic_order;
};

}  // namespace

HighState gather_sls(Context& context, const std::vector<render::Assignment>& assignments) {
  const os::Timed timed("gathering states");
  Gatherer gatherer(context);
  gatherer.add_assignments(assignments);
  return gatherer.finish();
}

HighState gather_document(Context& context, const Value& document, const std::string& sls) {
  Gatherer gatherer(context);
  try {
    gatherer.add_document(document, {.saltenv = context.saltenv(), .sls = sls});
  } catch (const Error& error) {
    gatherer.report(error);
  }
  return gatherer.finish();
}

}  // namespace brine::state
