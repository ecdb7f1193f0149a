#include "master/metrics_endpoint.h"

#include <prometheus/exposer.h>
#include <prometheus/metric_family.h>

#include <algorithm>

#include "base/text.h"
#include "git/mirror.h"

namespace brine::master {
namespace {

using prometheus::MetricFamily;
using prometheus::MetricType;

struct Sample {
  std::string label;
  std::uint64_t value;
};

MetricFamily family(const char* name, const char* help, MetricType type, const char* label,
                    const std::vector<Sample>& samples) {
  MetricFamily result{name, help, type};
  for (const Sample& sample : samples) {
    prometheus::ClientMetric& metric = result.metric.emplace_back();
    if (!sample.label.empty()) metric.label = {{label, sample.label}};
    metric.counter.value = metric.gauge.value = static_cast<double>(sample.value);
  }
  return result;
}

MetricFamily counter(const char* name, const char* help, std::uint64_t value) {
  return family(name, help, MetricType::Counter, "", {{"", value}});
}

/// From the cache, so that a fetch by `salt-run` counts too.
std::vector<MetricFamily> git_health(const git::Settings& settings) {
  std::vector<Sample> failing;
  std::vector<Sample> fetched;
  for (const git::Mirror& mirror : git::Mirror::all(settings)) {
    const std::string& url = mirror.source().url;
    if (std::ranges::count(failing, url, &Sample::label) > 0) continue;  // fetched with other refspecs as well
    const git::Mirror::Health health = mirror.health();
    failing.push_back({url, health.has_failed ? 1U : 0U});
    fetched.push_back({url, static_cast<std::uint64_t>(health.fetched_at)});
  }
  if (failing.empty()) return {};
  return {family("brine_git_remote_failing", "1 if the last fetch failed.", MetricType::Gauge, "remote", failing),
          family("brine_git_last_fetch_timestamp_seconds", "When a fetch last succeeded; 0 for never.",
                 MetricType::Gauge, "remote", fetched)};
}

/// Accepted minions, by what their last stored highstate found.
MetricFamily drift_of(Core& core) {
  std::vector<Sample> counts{{"converged", 0}, {"drifted", 0}, {"failed", 0}, {"unknown", 0}};
  const std::map<std::string, std::string> verdicts = core.historian.verdicts();
  for (const std::string& id : core.roster.accepted()) {
    const auto verdict = verdicts.find(id);
    const auto count =
        verdict == verdicts.end() ? counts.end() : std::ranges::find(counts, verdict->second, &Sample::label);
    ++(count == counts.end() ? counts.back() : *count).value;
  }
  return family("brine_drift_minions", "Minions by what their last stored highstate found.", MetricType::Gauge, "state",
                counts);
}

class Collector : public prometheus::Collectable {
 public:
  Collector(Core& core, std::vector<const WorkQueue*> queues) : core_(core), queues_(std::move(queues)) {}

  std::vector<MetricFamily> Collect() const override {
    const Metrics& metrics = core_.metrics;
    const Roster& roster = core_.roster;
    std::vector<Sample> depths{{"store", core_.recorder.depth()}, {"runner", core_.runners.waiting_count()}};
    for (const WorkQueue* queue : queues_) depths.push_back({queue->name(), queue->depth()});
    MetricFamily renders{"brine_pillar_render_seconds", "Time spent compiling pillars.", MetricType::Summary};
    renders.metric.emplace_back().summary = {metrics.pillar_renders,
                                             static_cast<double>(metrics.pillar_microseconds) / 1e6};
    std::vector<MetricFamily> families = {
        family("brine_minions", "Minions by the state of their key.", MetricType::Gauge, "state",
               {{"accepted", roster.accepted_count()},
                {"signed_in", roster.session_count() + core_.presence.count_here()},
                {"unaccepted", roster.unaccepted_count()}}),
        counter("brine_jobs_total", "Jobs published.", metrics.jobs),
        counter("brine_returns_total", "Returns stored.", metrics.returns),
        counter("brine_sign_ins_total", "Sign-ins accepted.", metrics.sign_ins),
        family("brine_queue_depth", "Work that waits.", MetricType::Gauge, "queue", depths),
        renders,
        counter("brine_pillar_timeouts_total", "Pillars that outlasted pillar_timeout.", metrics.pillar_timeouts),
        family("brine_refusals_total", "What the master refused.", MetricType::Counter, "kind",
               {{"frame", metrics.refused_frames},
                {"sign_in", metrics.refused_sign_ins},
                {"command", metrics.refused_commands},
                {"overload", metrics.dropped_requests}}),
        drift_of(core_),
    };
    for (MetricFamily& more : git_health(git_)) families.push_back(std::move(more));
    return families;
  }

 private:
  Core& core_;
  const std::vector<const WorkQueue*> queues_;
  const git::Settings git_{core_.config};
};

}  // namespace

struct MetricsEndpoint::Server {
  Server(const std::string& address, std::shared_ptr<Collector> source)
      : collector(std::move(source)), exposer(address, 1) {
    exposer.RegisterCollectable(collector);
  }

  std::shared_ptr<Collector> collector;
  prometheus::Exposer exposer;
};

MetricsEndpoint::MetricsEndpoint(Core& core, std::vector<const WorkQueue*> queues) {
  if (!core.config.flag("metrics_port")) return;
  const std::string host = core.config.text("metrics_interface");
  const std::string address =
      fmt::format("{}:{}", contains(host, ":") ? "[" + host + "]" : host, core.config.get("metrics_port"));
  try {
    server_ = std::make_unique<Server>(address, std::make_shared<Collector>(core, std::move(queues)));
  } catch (const std::exception& error) {
    throw Error("Cannot serve metrics on {}: {}", address, error.what());
  }
}

MetricsEndpoint::~MetricsEndpoint() = default;

}  // namespace brine::master
