#include "cli/demo.h"

#include <unistd.h>

#include <csignal>

#include "base/digest.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/command_line.h"
#include "formats/yaml.h"
#include "os/clock.h"
#include "os/daemon.h"
#include "os/events.h"
#include "os/files.h"
#include "os/path.h"
#include "os/process.h"
#include "os/sockets.h"
#include "os/write.h"

namespace brine::cli {
namespace {

constexpr double patience_seconds = 60;
constexpr double retry_seconds = 0.05;
constexpr int interrupted_status = 130;

struct Scene {
  std::string_view caption;
  std::string_view command;
  int status = 0;
};

constexpr Scene scenes[] = {
    {"Every minion answers.", "salt '*' test.ping"},
    {"A glob picks minions by id,", "salt 'web*' grains.get os_family"},
    {"-G by a grain,", "salt -G os_family:Arch test.ping"},
    {"and -C by several things at once.", "salt -C 'G@role:web and not G@os:Debian' cmd.run 'echo hello from a shell'"},
    {"The master compiles each minion's pillar from its grains,", "salt '*' pillar.item apache"},
    {"and pillar picks minions too.", "salt -I apache:httpd test.ping"},
    {"Brine can say why a minion has that value,", "brine explain pillar web2 apache"},
    {"and try the trees for every minion before anything runs.", "brine check"},
    {"A highstate brings a minion to what the top file says.", "salt web1 state.highstate"},
    {"It wrote this file, from a template.", "cat machines/web1/etc/httpd/site.conf"},
    {"A second run changes nothing.", "salt web1 state.highstate --state-output=terse"},
    {"A batch works on one minion at a time, and stops at a failure.",
     "salt '*' state.highstate -b 1 --failhard --state-output=terse"},
    {"Somebody edits two machines by hand.",
     "sed -i s/8080/9090/ machines/web1/etc/httpd/site.conf machines/web2/etc/apache2/site.conf"},
    {"Brine shows what differs from the declared states,", "brine drift", 1},
    {"and a highstate puts it right.", "salt 'web*' state.highstate --state-output=terse"},
    {"One of them needed that edit. An undo takes the last run back, and names what it cannot.",
     "salt web1 state.undo"},
    {"The history has what changed, and who started that.", "brine history web1 --name '*/site.conf'"},
};

void print(std::string_view text) { os::write_all(STDOUT_FILENO, text, "standard output"); }

/// In an installed package, or in the checkout that this program was built in.
std::string find_examples() {
  for (std::string folder = os::dir_name(os::executable_path()); folder != "/";) {
    folder = os::dir_name(folder);
    for (const char* place : {"share/brine/examples/demo", "examples/demo"}) {
      if (std::string path = os::join_path(folder, place); os::is_directory(path)) return path;
    }
  }
  throw Error("Cannot find examples/demo above {}", os::executable_path());
}

void copy_tree(const std::string& from, const std::string& to) {
  if (!os::is_directory(from)) return os::write_file(to, os::read_file(from));
  os::make_directories(to);
  for (const std::string& name : os::list_directory(from))
    copy_tree(os::join_path(from, name), os::join_path(to, name));
}

class Demo {
 public:
  explicit Demo(bool keep) : keep_(keep) {}
  Demo(const Demo&) = delete;
  Demo& operator=(const Demo&) = delete;

  ~Demo() {
    if (kept_) return;
    for (const int pid : daemons_) os::signal_process_tree(pid, SIGKILL);
    for (const int pid : daemons_) os::reap_child(pid, true);
    os::remove_tree(root_);
  }

  void run() {
    os::make_directories(root_, {.mode = 0700});
    copy_tree(find_examples(), root_);
    const Strings ids = os::list_directory(path("grains"));
    print(fmt::format("Starting a master on 127.0.0.1, and the minions {}, in {}\n", join(ids, ", "), root_));
    const int port = start_master();
    for (const std::string& id : ids) start_minion(id, port);

    await("salt-key -l unaccepted", "\n", ids.size() + 1);
    play({"Each minion has made a key and offered it to the master.", "salt-key -L"});
    play({"Once their keys are accepted, they take jobs.", "salt-key -y -A"});
    await("salt-run manage.up timeout=0.2", "- ", ids.size());
    for (const Scene& scene : scenes) play(scene);
    if (keep_) return leave_running();
    print("\nThat was all. `brine demo --keep` leaves this fleet running for you to try.\n");
  }

 private:
  std::string path(std::string_view name) const { return os::join_path(root_, name); }

  void start(const std::string& program, const std::string& folder) {
    daemons_.push_back(
        os::start_program({os::join_path(programs_, program), "-c", folder}, os::join_path(folder, "output"), !keep_));
  }

  int start_master() {
    const int port = os::free_loopback_port();
    int publish_port = port;
    while (publish_port == port) publish_port = os::free_loopback_port();
    os::make_directories(path("master"));
    os::write_file(path("master/master"),
                   formats::write_yaml(Dict{{"root_dir", path("master")},
                                            {"interface", "127.0.0.1"},
                                            {"ret_port", port},
                                            {"publish_port", publish_port},
                                            {"file_roots", Dict{{"base", List{path("salt")}}}},
                                            {"pillar_roots", Dict{{"base", List{path("pillar")}}}}}));
    start("salt-master", path("master"));
    return port;
  }

  void start_minion(const std::string& id, int port) {
    const std::string folder = path("minions/" + id);
    os::make_directories(folder);
    os::write_file(folder + "/grains", os::read_file(path("grains/" + id)));
    os::write_file(folder + "/minion",
                   formats::write_yaml(Dict{{"id", id},
                                            {"root_dir", folder},
                                            {"sock_dir", "/run"},
                                            {"master", "127.0.0.1"},
                                            {"master_port", port},
                                            {"acceptance_wait_time", 0.2},
                                            {"grains", Dict{{"demo_root", path("machines/" + id)}}}}));
    start("salt-minion", folder);
  }

  os::CommandResult execute(std::string_view command, bool colour) const {
    Strings words = shell_split(command);
    if (words.front().starts_with("salt") || words.front() == "brine") {
      words.front() = os::join_path(programs_, words.front());
      if (colour) words.emplace_back("--force-color");
    }
    os::CommandResult result =
        os::run({.argv = words, .env = {{"SALT_CONFIG_DIR", path("master")}}, .cwd = root_, .merge_stderr = true});
    if (signals_.take()) throw Exit{interrupted_status, "\nInterrupted; cleaning up."};
    return result;
  }

  /// Until `command` prints `piece` so many times.
  void await(std::string_view command, std::string_view piece, std::size_t count) {
    const double deadline = os::monotonic_time() + patience_seconds;
    while (split(execute(command, false).out, piece).size() != count + 1) {
      const bool one_has_ended =
          std::erase_if(daemons_, [](int pid) { return os::reap_child(pid, false).has_value(); }) > 0;
      if (one_has_ended || os::monotonic_time() > deadline)
        throw Error("The fleet did not come up. Its daemons said:\n{}", daemon_output());
      os::sleep_seconds(retry_seconds);
    }
  }

  std::string daemon_output() const {
    std::string text = os::read_file(path("master/output"));
    for (const std::string& file : os::glob_paths(path("minions/*/output"))) text += os::read_file(file);
    return text;
  }

  void play(const Scene& scene) const {
    const std::string prompt = fmt::format("$ {}", scene.command);
    print(fmt::format("\n# {}\n{}\n", scene.caption, on_terminal_ ? "\033[1m" + prompt + "\033[0m" : prompt));
    const os::CommandResult result = execute(scene.command, on_terminal_);
    print(result.out);
    if (result.status != scene.status) throw Error("That command ended with status {}", result.status);
  }

  void leave_running() {
    Strings pids;
    for (const int pid : daemons_) pids.push_back(std::to_string(pid));
    print(fmt::format(
        "\nThe fleet is still running. To use it:\n\n    export SALT_CONFIG_DIR={} PATH={}:\"$PATH\"\n    salt '*' "
        "grains.items\n\n"
        "Its states are in {}. To end it:\n\n    kill {}; rm -r {}\n",
        shell_quote(path("master")), shell_quote(programs_), path("salt"), join(pids, " "), shell_quote(root_)));
    kept_ = true;
  }

  const bool keep_;
  const bool on_terminal_ = ::isatty(STDOUT_FILENO) != 0;
  const os::Signals signals_{SIGINT, SIGTERM, SIGHUP, SIGPIPE};
  const std::string programs_ = os::dir_name(os::executable_path());
  const std::string root_ =
      os::join_path(os::real_path(os::get_env("TMPDIR").value_or("/tmp")), "brine-demo-" + to_hex(random_bytes(4)));
  std::vector<int> daemons_;
  bool kept_ = false;
};

}  // namespace

int run_demo(const Strings& arguments) {
  CommandLine line("brine demo", "[options]",
                   "Show a master and three minions at work, on loopback in a scratch folder.",
                   "  brine demo\n  brine demo --keep");
  bool keep = false;
  line.flag("--keep", keep, "Leave the fleet running, and say how to use it");
  if (!line.parse(arguments).empty()) line.fail("brine demo takes only options");
  Demo(keep).run();
  return 0;
}

}  // namespace brine::cli
