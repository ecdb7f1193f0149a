#include "ssh/visits.h"

#include <algorithm>
#include <atomic>
#include <future>

#include "base/log.h"
#include "base/text.h"
#include "os/files.h"
#include "ssh/connection.h"
#include "ssh/scripts.h"
#include "ssh/supplier.h"

namespace brine::ssh {
namespace {

Return shell_return(const Host& host, const os::CommandResult& result) {
  const int retcode = result.status < 0 ? ssh_failed : result.status;
  const Value complaints =
      result.status == ssh_failed ? Value(explain_failure(result.err)) : Value::text_or_bytes(result.err);
  return {host.id, Dict{{"retcode", retcode}, {"stdout", Value::text_or_bytes(result.out)}, {"stderr", complaints}},
          retcode};
}

void require_success(std::string_view what, const os::CommandResult& result) {
  if (result.status == ssh_failed) throw Error("{}", strip(explain_failure(result.err)));
  if (result.status != 0)
    throw Error("{} failed with status {}: {}", what, result.status, strip(to_valid_utf8(result.out + result.err)));
}

/// What the visits of one command share.
class Visitor {
 public:
  Visitor(const config::Config& config, const Errand& errand) : config_(config), errand_(errand), supplier_(config) {}

  Return visit(const std::string& id, const Dict& entry) {
    try {
      Host host = Host::from(id, entry, config_);
      if (errand_.deploys_key && host.key_file.empty()) host.key_file = default_key_file(config_);
      const Login login(host, errand_.host_keys);
      prepare(host, login);
      if (errand_.function.empty()) return shell_return(host, os::run(login.command(errand_.shell_command, host.tty)));
      return run_function(host, login);
    } catch (const Error& error) {
      return {id, error.pos() ? error.report() : error.message(), ssh_failed};
    } catch (const std::exception& error) {
      return {id, describe(error), ssh_failed};
    }
  }

 private:
  void prepare(const Host& host, const Login& login) {
    if (errand_.deploys_key) {
      std::unique_lock lock(making_key_);
      const std::string key = public_key(host.key_file);
      lock.unlock();
      require_success("Deploying the key", login.run_script(key_deploy_script(), key + "\n"));
    }
    if (!host.pre_hook.empty()) require_success("ssh_pre_hook", os::run(login.command(host.pre_hook, host.tty)));
    if (!host.pre_flight.empty()) {
      const std::string script = pre_flight_script(host, config_.flag("ssh_run_pre_flight"));
      require_success("ssh_pre_flight", login.run_script(script, os::read_file(host.pre_flight)));
    }
  }

  Value answer(const Host& host, const Value& request) {
    try {
      return Dict{{"value", supplier_.answer(host.id, request["command"].as_string(), request["load"])}};
    } catch (const Error& error) {
      return Dict{{"error", error.message()}};
    }
  }

  Return run_function(const Host& host, const Login& login) {
    Connection connection(host, login, program_, errand_.random_folder);
    connection.start();
    connection.send(Dict{{"function", errand_.function},
                         {"arguments", errand_.arguments},
                         {"settings", host.minion_settings},
                         {"path", host.path},
                         {"umask", host.umask ? Value(*host.umask) : Value()},
                         {"has_own_code", supplier_.has_own_code()}});
    Value message = connection.receive();
    for (; message["result"].is_none(); message = connection.receive()) connection.send(answer(host, message));
    connection.close();

    if (message["log"].truthy()) log::warning("{} logged:\n{}", host.id, rstrip(message["log"].str()));
    const Value& result = message["result"];
    const std::int64_t retcode = result["retcode"].as_int();
    return {host.id, result["value"], retcode >= 0 && retcode <= ssh_failed ? static_cast<int>(retcode) : 1,
            result["outputter"].truthy() ? result["outputter"].str() : ""};
  }

  const config::Config& config_;
  const Errand& errand_;
  Supplier supplier_;
  Program program_;
  std::mutex making_key_;
};

}  // namespace

void visit_all(const config::Config& config, const Dict& entries, const Errand& errand,
               const std::function<void(const Return&)>& take) {
  if (config.integer("ssh_max_procs") < 1) throw Error("--max-procs and ssh_max_procs must be at least 1");
  Visitor visitor(config, errand);
  std::atomic<std::size_t> next = 0;
  std::mutex taking;
  const auto work = [&] {
    for (std::size_t index = next++; index < entries.size(); index = next++) {
      const Dict::Entry& entry = entries.begin()[index];
      const Return returned = visitor.visit(entry.key.str(), entry.value.as_dict());
      const std::lock_guard lock(taking);
      take(returned);
    }
  };
  const std::size_t count = std::min<std::size_t>(config.integer("ssh_max_procs"), entries.size());
  std::vector<std::future<void>> workers;
  while (workers.size() < count) workers.push_back(std::async(std::launch::async, work));
  for (std::future<void>& worker : workers) worker.get();
}

}  // namespace brine::ssh
