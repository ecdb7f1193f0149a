#include "minion/daemon.h"

#include <csignal>
#include <list>

#include "base/chance.h"
#include "base/data.h"
#include "base/log.h"
#include "base/log_file.h"
#include "formats/msgpack.h"
#include "match/target.h"
#include "minion/beacon_set.h"
#include "minion/daemon_client.h"
#include "minion/jobs/job_history.h"
#include "minion/jobs/job_processes.h"
#include "minion/jobs/job_runner.h"
#include "minion/local_requests.h"
#include "minion/returns.h"
#include "minion/session/remote_pillar.h"
#include "minion/session/session.h"
#include "minion/uplink/event_queue.h"
#include "minion/uplink/outbox.h"
#include "modules/catalog.h"
#include "modules/event/sockets.h"
#include "modules/grains/load.h"
#include "modules/returners/backlog.h"
#include "modules/schedule/scheduler.h"
#include "os/clock.h"
#include "os/daemon.h"
#include "os/daemon_lock.h"
#include "os/process.h"
#include "os/write.h"
#include "pillar/external.h"
#include "pillar/local_pillar.h"
#include "wire/names.h"

namespace brine::minion {
namespace {

constexpr double orphan_check_seconds = 2;
/// The schedule follows the wall clock, which may be set.
constexpr double longest_sleep_seconds = 60;
constexpr double error_pause_seconds = 1;

/// Makes the daemon's folder for sockets, and keeps a second daemon of this id out of it.
os::Descriptor claim_id(const config::Config& config) {
  os::make_directories(config.text("sock_dir"), {.mode = 0755});
  auto lock = os::take_daemon_lock(daemon_socket_path(config) + ".lock");
  if (!lock)
    throw Error("A minion '{}' is running already with the sock_dir {}", config.text("id"), config.text("sock_dir"));
  return std::move(*lock);
}

std::optional<Job> startup_job(const config::Config& config) {
  const std::string kind = config.text("startup_states");
  if (kind.empty()) return std::nullopt;
  if (kind == "highstate") return Job{.function = "state.highstate"};
  if (kind == "sls") return Job{.function = "state.sls", .arguments = List{config.get("sls_list")}};
  if (kind == "top") return Job{.function = "state.top", .arguments = List{config.get("top_file")}};
  throw Error("startup_states must be highstate, sls or top, not '{}'", kind);
}

class Daemon : public DaemonJobs {
 public:
  explicit Daemon(const config::Config& config) : config_(config) {
    if (uses_master()) make_uplinks();
    if (is_local()) {
      pillar::report_unsupported_externals(config_);
      set_pillar(pillar::LocalPillar(config_, modules::catalog()).compile(usual_pillar_request(config_, grains_)));
    }
    if (uses_master()) outbox_.notice_all();
    processes_.reap();
  }

  void run() {
    if (!uses_master()) begin_work();
    while (!stopping_) {
      try {
        turn();
      } catch (const KeyNotAccepted&) {
        throw;
      } catch (const std::exception& error) {
        log::error("{}", describe(error));
        os::wait_readable({signals_.descriptor()}, error_pause_seconds);
        take_signals();
      }
    }
    processes_.cancel_all();
  }

  List running() override {
    processes_.reap();
    List loads;
    for (const Job& job : processes_.list()) loads.emplace_back(job.to_load());
    return loads;
  }

  bool cancel(const std::string& jid) override { return processes_.cancel(jid); }

 private:
  /// What a DaemonClient asks.
  Value answer(const Dict& fields) {
    const std::string command = fields.get("cmd").str();
    if (command == "grains") return grains_;
    if (command == "cancel") return cancel(fields.get("jid").str());
    if (command == "schedule") {
      return Dict{{"own", own_schedule_},
                  {"pillar", pillar_["schedule"]},
                  {"next", scheduler_.next_times()},
                  {"histories", scheduler_.histories()}};
    }
    if (command == "data") return Dict{{"grains", grains_}, {"pillar", pillar_}};
    if (command == "beacons") return Dict{{"own", own_beacons_}, {"pillar", pillar_["beacons"]}};
    if (command == "running") return running();
    if (command == "set_grains") {
      grains_ = fields.get("grains");
      for (Uplink& uplink : uplinks_) uplink.send_grains(grains_);
      follow_data();
    } else if (command == "set_pillar") {
      set_pillar(fields.get("pillar"));
    } else if (command == "set_environment") {
      for (const auto& [name, value] : fields.get("variables").as_dict())
        os::set_env(name.str(), value.is_none() ? std::nullopt : std::optional(value.str()));
    } else if (command == "set_schedule") {
      own_schedule_ = fields.get("schedule").as_dict();
      load_schedule();
    } else if (command == "set_beacons") {
      own_beacons_ = fields.get("beacons").as_dict();
      follow_data();
    } else if (command == "refresh_beacons") {
      follow_data();
    } else if (command == "beacon_events") {
      pass_on(fields.get("events").as_list());
    } else if (command == "wake_returners") {
      wake_returners(to_strings(fields.get("names")));
    } else if (command == "run_scheduled") {
      const auto job = scheduler_.job_of(fields.get("name").str());
      if (!job) return false;
      processes_.reap();
      if (scheduler_.admits(job->schedule, os::unix_time(), processes_.list())) start_own_job(*job);
    } else {
      throw Error("The minion daemon has no command '{}'", command);
    }
    return true;
  }

  bool is_local() const { return config_.text("file_client") == "local" || config_.text("master_type") == "disable"; }

  bool uses_master() const {
    return config_.text("master_type") != "disable" && (!is_local() || config_.flag("use_master_when_local"));
  }

  void make_uplinks() {
    const Uplink::Hooks hooks{[this](Uplink& uplink) { prepare(uplink); }, [this](Uplink& uplink) { greet(uplink); },
                              [this](Uplink& uplink, Job job) { take_job(uplink, std::move(job)); },
                              [this](const std::string& explanation) {
                                if (uplinks_.size() == 1) throw KeyNotAccepted("{}", explanation);
                              }};
    const wire::Identity identity = load_identity(config_);
    const std::vector<MasterAddress> addresses = master_addresses(config_);
    if (config_.text("master_type") == "failover") {
      uplinks_.emplace_back(config_, identity, addresses, hooks);
      return;
    }
    for (const MasterAddress& address : addresses)
      uplinks_.emplace_back(config_, identity, std::vector{address}, hooks);
  }

  /// The one to `master` if it is connected, else any that is.
  Uplink& choose_uplink(const std::string& master) {
    Uplink* chosen = &uplinks_.front();
    for (Uplink& uplink : uplinks_) {
      if (uplink.is_connected() && (!chosen->is_connected() || uplink.credentials()->endpoint.str() == master))
        chosen = &uplink;
    }
    return *chosen;
  }

  void turn() {
    std::vector<wire::Socket*> sockets;
    std::vector<int> descriptors{signals_.descriptor(), outbox_.descriptor(), bus_.descriptor()};
    std::vector<int> writers;
    beacons_.advance();
    couriers_.advance();
    for (Uplink& uplink : uplinks_) uplink.advance();
    if (Uplink* uplink = events_.is_empty() ? nullptr : &choose_uplink("")) {
      events_.send_through(*uplink);
      uplink->advance();
    }
    for (Uplink& uplink : uplinks_) {
      for (wire::Socket* socket : uplink.sockets()) sockets.push_back(socket);
      uplink.add_descriptors(descriptors, writers);
    }
    for (const int descriptor : local_requests_.descriptors()) descriptors.push_back(descriptor);
    const std::vector<bool> ready =
        wire::Socket::wait(sockets, std::move(descriptors), seconds_to_wait(), std::move(writers));
    if (ready[0]) take_signals();
    if (ready[1]) outbox_.notice_changes();
    if (ready[2]) bus_.advance();
    local_requests_.advance();
    if (processes_.has_orphans()) processes_.reap();
    if (!is_working_ || !scheduler_.next_time()) return;
    for (const Job& job : scheduler_.take_due(os::unix_time(), processes_.list())) start_own_job(job);
  }

  std::optional<double> seconds_to_wait() const {
    std::optional<double> seconds = local_requests_.seconds_to_wait();
    const auto at_most = [&](double limit) { seconds = std::min(seconds.value_or(limit), limit); };
    for (const Uplink& uplink : uplinks_) {
      if (const auto time = uplink.wake_time()) at_most(*time - os::monotonic_time());
    }
    for (const auto time : {beacons_.wake_time(), couriers_.wake_time()}) {
      if (time) at_most(*time - os::monotonic_time());
    }
    if (const auto time = scheduler_.next_time(); time && is_working_)
      at_most(std::min(*time - os::unix_time(), longest_sleep_seconds));
    if (processes_.has_orphans()) at_most(orphan_check_seconds);
    return seconds;
  }

  void take_signals() {
    while (const int number = signals_.take().value_or(0)) {
      if (number == SIGCHLD) {
        processes_.reap();
        beacons_.reap();
        couriers_.reap();
      }
      if (number == SIGHUP) {
        log::reopen_file();
        beacons_.refresh();
      }
      if (number == SIGTERM || number == SIGINT) stopping_ = true;
    }
  }

  void ask(Uplink& uplink, Uplink::Errand errand, bool first = false) const {
    errand.timeout_seconds = config_.number("request_channel_timeout");
    errand.tries = std::max<std::int64_t>(config_.integer("request_channel_tries"), 1);
    first ? uplink.send_first(std::move(errand)) : uplink.send(std::move(errand));
  }

  /// A new master learns the grains, and jobs wait for the pillar that they may be targeted by.
  void prepare(Uplink& uplink) {
    if (is_local()) {
      uplink.send_grains(grains_);
      return uplink.admit_jobs();
    }
    const auto done = [this, &uplink](std::optional<Value> pillar) {
      if (pillar || !is_working_)
        set_pillar(pillar.value_or(Dict{{"_errors", List{"The master did not send the pillar."}}}));
      uplink.admit_jobs();
    };
    ask(uplink, {"_pillar", [this] { return pillar_fields(usual_pillar_request(config_, grains_)); }, done}, true);
    uplink.send_grains(grains_);  // which goes first, since the pillar may take long
  }

  void send_event(Uplink& uplink, Dict fields, std::function<void(std::optional<Value>)> done = {}) const {
    fields.set("pretag", nullptr);
    ask(uplink, {"_minion_event", [fields] { return fields; }, std::move(done)});
  }

  void greet(Uplink& uplink) {
    const std::string id = config_.text("id");
    Dict event{
        {"data", fmt::format("Minion {} started at {}", id, os::format_time(os::unix_time(), "%a %b %e %T %Y"))}};
    if (config_.flag("start_event_grains")) {
      Dict shown;
      for (const std::string& name : to_strings(config_.get("start_event_grains"))) {
        if (const Value* grain = grains_.as_dict().find(name)) shown.set(name, *grain);
      }
      event.set("grains", std::move(shown));
    }
    event.set("tag", "minion_start");
    if (config_.flag("enable_legacy_startup_events")) send_event(uplink, event);
    event.set("tag", fmt::format("salt/minion/{}/start", id));
    send_event(uplink, event, [this](const std::optional<Value>&) { begin_work(); });
  }

  /// What the minion does by itself starts once it has its pillar.
  void begin_work() {
    if (std::exchange(is_working_, true)) return;
    log::info("The minion '{}' is ready", config_.text("id"));
    follow_data();
    wake_returners(returners::Backlog::waiting(config_));
    if (startup_job_) start_own_job(*startup_job_);
  }

  void set_pillar(Value pillar) {
    pillar_ = std::move(pillar);
    for (const std::string& error : to_strings(pillar_["_errors"])) log::error("Pillar: {}", error);
    follow_data();
  }

  /// After a change to the grains, the pillar or the beacons.
  void follow_data() {
    if (!is_working_) return;
    load_schedule();
    beacons_.load(beacons::all_beacons(own_beacons_, pillar_["beacons"]));
  }

  void publish(const std::string& tag, Value data) {
    if (!bus_.has_readers()) return;
    data.edit_dict().set("_stamp", modules::event_stamp());
    bus_.publish(tag, formats::write_msgpack(data, formats::MsgpackDialect::typed));
  }

  /// To the minion's own bus, and to a master.
  void pass_on(const List& beacon_events) {
    publish("__beacons_return", Dict{{"beacons", beacon_events}});
    for (const Value& event : uses_master() ? beacon_events : List()) events_.add(event);
  }

  /// Programs on this machine ask things of a minion with these two tags.
  void take_local_event(const Event& event) {
    publish(event.tag, event.data);
    if (event.tag == "pillar_refresh" && is_working_)
      start_own_job({.function = "saltutil.refresh_pillar", .wants_return = false});
    if (event.tag != "fire_master" || !uses_master() || !event.data["tag"].is_string()) return;
    if (Uplink& uplink = choose_uplink(""); uplink.is_connected()) {
      send_event(uplink, {{"tag", event.data["tag"]}, {"data", event.data["data"]}});
    } else {
      log::warning("The event '{}' is not sent, since no master is connected", event.data["tag"]);
    }
  }

  void wake_returners(const Strings& names) {
    for (const std::string& name : is_working_ ? names : Strings()) couriers_.start(name);
  }

  void load_schedule() {
    Dict schedule = pillar_["schedule"].is_dict() ? pillar_["schedule"].as_dict() : Dict();
    schedule.update(own_schedule_.as_dict());
    // A Salt minion saves its own chores in `_schedule.conf`. This one goes by its settings for them.
    for (const std::string& name : schedule.key_names()) {
      if (name == "__mine_interval" || name.starts_with("__master_")) schedule.erase(name);
    }
    const bool has_mine = config_.flag("mine_functions") || pillar_["mine_functions"].truthy();
    if (has_mine && config_.flag("mine_enabled")) {
      schedule.set("__mine_interval",
                   Dict{{"function", "mine.update"}, {"minutes", config_.get("mine_interval")}, {"return_job", false}});
    }
    scheduler_.load(schedule, os::unix_time(), modules::named_times(pillar_, grains_));
  }

  bool is_targeted(const Job& job) const {
    const std::string id = config_.text("id");
    return match::Target::parse(job.target, job.target_type, {job.delimiter, config_.get("nodegroups")})
        .matches({id, grains_, pillar_});
  }

  void take_job(Uplink& uplink, Job job) {
    const std::string jid = job.jid;
    if (!is_targeted(job)) return uplink.send_receipt(jid, false);
    if (!wire::is_valid_jid(jid) || job.function.is_none()) throw Error("A job is malformed");
    const bool trivial = is_trivial(config_, job, replacements_);
    // A master sends a kept job again until it has the receipt. Any other trivial one is about to be returned.
    const bool is_kept = job.other.get("kept").truthy();
    job.other.erase("kept");
    if (is_kept || !trivial) uplink.send_receipt(jid, true);
    if (!history_.add(jid, is_kept || !trivial)) return;
    log::info("Job {} of '{}' runs {}", jid, job.user, job.function);
    if (job.start_event) {
      const Dict data{{"id", config_.get("id")}, {"jid", jid}, {"fun", job.function}, {"user", job.user}};
      send_event(uplink, {{"tag", fmt::format("salt/job/{}/start/{}", jid, config_.text("id"))}, {"data", data}});
    }
    const std::string master = uplink.credentials()->endpoint.str();
    if (trivial) {
      JobReturn returned = run_in_daemon({config_, grains_, pillar_, uplink.credentials()}, job, *this);
      wake_returners(keep_for_returners(config_, job, returned));
      outbox_.notice_changes();  // a job that it has just called finished must be returned first
      return outbox_.add({std::move(returned), master});
    }
    if (uplinks_.size() > 1) job.master = master;
    processes_.start(std::move(job));
  }

  void start_own_job(Job job) {
    // The suffix keeps it apart from a job that another minion starts in the same microsecond.
    constexpr double suffixes = 1e9;
    job.jid = fmt::format("{}_{:.0f}", wire::make_jid(), random_share() * suffixes);
    job.target = config_.get("id");
    job.unpublished = true;
    job.wants_return = job.wants_return && uses_master();
    processes_.start(std::move(job));
  }

  /// The first thing that a forked process does. `master` is the one that it should talk to, if it has a choice.
  JobSetting leave_daemon(const std::string& master = "") {
    signals_.restore();
    lock_.close();
    return {config_, grains_, pillar_, uses_master() ? choose_uplink(master).credentials() : nullptr};
  }

  void report_loss(const Job& job, std::string cause) {
    log::warning("Job {} ({}): {}", job.jid, job.function, cause);
    if (outbox_.spool().holds(job.jid)) return;
    const JobReturn failure = make_failure(job, std::move(cause));
    wake_returners(keep_for_returners(config_, job, failure));
    if (uses_master() && job.wants_return) outbox_.add({failure, job.master});
  }

  const config::Config config_;
  os::Descriptor lock_ = claim_id(config_);
  const os::Signals signals_{SIGTERM, SIGINT, SIGCHLD, SIGHUP};
  LocalRequests local_requests_{daemon_socket_path(config_),
                                [this](const Value& request) { return answer(request.as_dict()); }};
  const std::optional<Job> startup_job_ = startup_job(config_);
  Value grains_ = modules::load_grains(config_);
  Value pillar_ = Dict();
  Value own_schedule_ = config_.get("schedule");
  Value own_beacons_ = beacons::all_beacons(config_.get("beacons"), {});
  modules::Scheduler scheduler_;
  python::Replacements replacements_;
  modules::EventSockets bus_{modules::BusPaths::of_minion(config_.text("sock_dir"), config_), 0600,
                             [this](const Event& event) { take_local_event(event); }};
  EventQueue events_{config_};
  BeaconSet beacons_{[this] { return leave_daemon(); }};
  /// Each hands one returner its backlog.
  Workers couriers_{[this](const std::string& returner) { return deliver_backlog(leave_daemon(), returner); }};
  bool is_working_ = false;
  bool stopping_ = false;

  std::list<Uplink> uplinks_;
  Outbox outbox_{config_, [this](const std::string& master) -> Uplink& { return choose_uplink(master); }};
  JobHistory history_{config_};
  JobProcesses processes_{
      config_,
      [this](const Job& job, StateNote& note) { run_in_process(leave_daemon(job.master), job, outbox_.spool(), note); },
      [this](const Job& job, std::string cause) { report_loss(job, std::move(cause)); }};
};

}  // namespace

void run_daemon(const config::Config& config, const std::function<void()>& on_started) {
  Daemon daemon(config);
  on_started();
  daemon.run();
}

}  // namespace brine::minion
