#include "python/session.h"

#include <algorithm>
#include <mutex>

#include "base/data.h"
#include "base/log.h"
#include "base/text.h"
#include "jinja/library.h"
#include "jinja/limits.h"
#include "jinja/objects.h"
#include "os/files.h"
#include "os/timeline.h"
#include "python/turns.h"

namespace brine::python {

/// What is not data, such as an address of `ipaddress`, stays in Python, and templates reach it through this.
class PythonObject final : public jinja::TemplateObject {
 public:
  /// `description` has its number, type, str(), repr() and truth.
  PythonObject(Session& session, Helper& helper, List description)
      : session_(session.weak_from_this()),
        helper_(helper.weak_from_this()),
        life_(session.life_),
        description_(std::move(description)) {}

  std::optional<std::int64_t> number_in(const Session& session) const {
    const bool is_alive = session_.lock().get() == &session && life_ == session.life_;
    return is_alive ? std::optional(description_.at(0).as_int()) : std::nullopt;
  }

  std::string_view type_name() const override { return description_.at(1).as_string(); }
  std::string str() const override { return description_.at(2).as_string(); }
  std::string repr() const override { return description_.at(3).as_string(); }
  bool truthy() const override { return description_.at(4).truthy(); }
  bool equals(const Value& other) const override { return ask("equals", {other}).value_or(false).truthy(); }
  std::size_t hash() const override { return description_.at(2).hash(); }
  Value to_data() const override { return description_.at(2); }

  std::optional<Value> attribute(std::string_view name) override { return ask("attribute", {name}); }
  std::optional<Value> item(const Value& key) override { return ask("item", {key}); }
  std::optional<Value> items() override { return ask("items", {}); }
  bool contains(const Value& item) override { return ask("contains", {item}).value_or(false).truthy(); }
  bool is_callable() const override { return ask("attribute", {"__call__"}).has_value(); }
  Value call(jinja::Call& call) override {
    return ask("call", {call.args.positional, call.args.keywords}).value_or(Value());
  }

 private:
  /// Python answers with a list of the one value, or an empty one.
  std::optional<Value> ask(std::string_view action, List details) const {
    const auto session = session_.lock();
    const auto helper = helper_.lock();
    if (!session || !helper || !number_in(*session)) throw Error("The Python that had this {} has ended", type_name());
    const jinja::Unmetered waiting;
    try {
      const Value found =
          session->request(*helper, helper->current_context(), "object", {description_[0], action, std::move(details)});
      return found.truthy() ? std::optional(found.as_list().front()) : std::nullopt;
    } catch (const NeedsMachine&) {
      return make_object<jinja::Unknown>();
    }
  }

  std::weak_ptr<Session> session_;
  std::weak_ptr<Helper> helper_;
  unsigned life_;
  List description_;
};

namespace {

/// Pythons that wait to fork for their next turn. There are never more than were once at work together.
class Pool {
 public:
  static Pool& instance() {
    static auto& pool = *new Pool;  // never destroyed: they leave by themselves when this process does
    return pool;
  }

  std::unique_ptr<Process> take(const Launch& launch) {
    const std::lock_guard lock(mutex_);
    const auto found =
        std::ranges::find_if(idle_, [&](const auto& idle) { return idle->launch() == launch && idle->is_own(); });
    if (found == idle_.end()) return nullptr;
    std::unique_ptr<Process> process = std::move(*found);
    idle_.erase(found);
    return process;
  }

  void give_back(std::unique_ptr<Process> process) {
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(process));
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<Process>> idle_;
};

const Value& part_of(Context& context, std::string_view part) {
  return part == "opts" ? context.config().all() : part == "grains" ? context.grains() : context.pillar();
}

/// After the exception come its message, and the file, line and function of each frame, the innermost first.
Error error_from(const List& report) {
  Error error("{}", report.at(2));
  bool is_innermost = true;
  for (const Value& frame : report.at(3).as_list()) {
    const List& place = frame.as_list();
    const Pos pos = position_of(place.at(0).str(), place.at(1).as_int());
    if (std::exchange(is_innermost, false) && pos) {
      error.at(pos);
    } else if (pos) {
      error.note(pos, "called from {}", place.at(2));
    }
  }
  return error;
}

}  // namespace

Session::~Session() {
  if (!process_ || !process_->is_own() || !launch_.is_pooled) return;
  constexpr double parting_seconds = 2;
  try {
    process_->send("");
    if (process_->receive(parting_seconds).empty()) Pool::instance().give_back(std::move(process_));
  } catch (const Error& error) {
    log::debug("{}", error.message());
  }
}

void Session::start(Context& context) {
  ++life_;
  lent_.clear();
  machine_generation_ = context.machine_generation();
  const Value& timeout = context.config().all()["pillar_timeout"];
  const Value waiting_limit = launch_.is_pooled ? timeout : Value();
  // Python's own alarm comes first, and can say where the code was.
  constexpr double grace_seconds = 3;
  patience_ = waiting_limit.truthy() ? std::optional(waiting_limit.as_float() + grace_seconds) : std::nullopt;
  const std::string greeting = write_marshal(Dict{{"processor_seconds", context.config().get("python_timeout")},
                                                  {"seconds", waiting_limit},
                                                  {"is_inspecting", context.services().observer != nullptr},
                                                  {"logs_debug", log::enabled(log::Level::debug)}});
  for (process_ = nullptr; launch_.is_pooled && (process_ = Pool::instance().take(launch_));) {
    try {
      return process_->send(greeting);
    } catch (const Error& error) {
      log::warning("{}", error.message());  // it was killed while it waited
    }
  }
  auto process = std::make_unique<Process>(launch_);
  process->send(greeting);
  process_ = std::move(process);
}

const Value& Session::lend(Context& context, std::string_view part) { return lent_.set(part, part_of(context, part)); }

void Session::forget(const Helper& helper) {
  if (helper_ == &helper) helper_ = nullptr;
}

Strings Session::outdated(const Caller& caller) {
  Strings parts;
  const bool is_other_helper = std::exchange(helper_, &caller.helper) != &caller.helper;
  if (is_other_helper) parts.emplace_back("names");
  if (std::exchange(is_code_stale_, false)) parts.emplace_back("code");
  const unsigned generation = caller.context.machine_generation();
  const bool has_machine_changed = std::exchange(machine_generation_, generation) != generation;
  if (has_machine_changed) parts.emplace_back("machine");
  for (const std::string& part : lent_.key_names()) {
    // Setting a grain changes them in place. Looking at another helper's data could have it loaded for nothing.
    const bool may_differ = is_other_helper || (part == "grains" && has_machine_changed);
    if (!may_differ && lent_.get(part).same_as(part_of(caller.context, part))) continue;
    lent_.erase(part);
    parts.push_back(part);
  }
  return parts;
}

Marshalling Session::marshalling(const Caller& caller) {
  return {.object_from =
              [this, &caller](const List& description) {
                return make_object<PythonObject>(*this, caller.helper, description);
              },
          .number_of =
              [this](const Value& value) {
                const auto* object = object_cast<PythonObject>(value);
                return object ? object->number_in(*this) : std::nullopt;
              }};
}

void Session::send(const Caller& caller, std::string_view operation, List details) {
  // The details go first: when they cannot be written, Python must not miss what is outdated.
  const std::string written = write_marshal(std::move(details), marshalling(caller));
  const Strings stale = outdated(caller);
  const std::string message = write_marshal(List{operation, stale, Value::bytes(written)});
  try {
    process_->send(message);
  } catch (const Error&) {
    process_.reset();
    throw;
  }
}

Value Session::request(Helper& helper, Context& context, std::string_view operation, List details, Pos pos) {
  const os::Timed timed(os::Work::python, [&] { return os::WorkLabel{"Python", std::string(operation)}; });
  if (!process_ || !process_->is_own()) start(context);
  const Caller caller{helper, context};
  const unsigned life = life_;
  send(caller, operation, std::move(details));
  while (true) {
    ++context.cache<Turns>().count;
    Value message;
    try {
      message = parse_marshal(process_->receive(patience_), marshalling(caller), pos);
    } catch (Error& error) {
      process_.reset();
      throw std::move(error.at(pos));
    }
    const List& parts = message.as_list();
    if (parts.at(0) == "return") return parts.at(1);
    if (parts[0] == "machine") throw NeedsMachine{parts.at(1).str()};
    if (parts[0] == "raise") {
      raised_ = parts.at(1);
      raised_message_ = parts.at(2).str();
      throw error_from(parts);
    }
    try {
      Value answer = helper.answer(context, parts[0].str(), List(parts.begin() + 1, parts.end()));
      if (!process_ || life != life_) throw Error("Python ended in a call that this one made");
      send(caller, "return", {std::move(answer)});
    } catch (const NeedsMachine& needed) {
      send(caller, "machine", {needed.what});
    } catch (const WrongArguments& wrong) {
      send(caller, "refuse", {wrong.message});
    } catch (const std::exception& error) {
      if (!process_ || life != life_) throw;
      send(caller, "raise", {describe(error), error.what() == raised_message_ ? raised_ : Value()});
    }
  }
}

Pos position_of(const std::string& path, std::int64_t line) {
  if (!os::is_file(path)) return {};
  const auto source = register_source(path, to_valid_utf8(os::read_file(path)));
  const std::string& text = source->text;
  std::size_t offset = 0;
  for (; line > 1 && text.find('\n', offset) != std::string::npos; --line) offset = text.find('\n', offset) + 1;
  return source->at(std::min(text.find_first_not_of(" \t", offset), text.size()));
}

}  // namespace brine::python
