#include "base/error.h"
#include "base/text.h"
#include "modules/service/manager.h"
#include "modules/shared/tool.h"
#include "os/files.h"

namespace brine::modules {
namespace {

/// Init scripts, with Debian's update-rc.d or Red Hat's chkconfig for the links that start them at boot.
class SysV : public ServiceManager {
 public:
  using ServiceManager::ServiceManager;

  Strings all() override {
    Strings names = os::list_directory("/etc/init.d");
    std::erase_if(names, [&](const std::string& name) { return !is_available(name); });
    return names;
  }

  bool is_available(const std::string& name) override { return os::which(script_of(name)).has_value(); }
  bool is_running(const std::string& name) override {
    return is_available(name) && os::run(invocation(name, "status")).status == 0;
  }
  bool tracks_processes() const override { return false; }

  Boot boot_setting(const std::string& name) override {
    for (const std::string& level : {std::string("S"), run_level()}) {
      for (const std::string& link : os::list_directory(fmt::format("/etc/rc{}.d", level))) {
        if (glob_match("S[0-9][0-9]", link.substr(0, 3)) && link.substr(3) == name) return Boot::enabled;
      }
    }
    return Boot::disabled;
  }

  void act(const std::string& action, const std::string& name, bool /*wait*/) override {
    if (!is_available(name)) throw Error("The named service {} is not available", name);
    if (action != "full-restart") {
      make_change(context_, invocation(name, action));
      return;
    }
    make_change(context_, invocation(name, "stop"));
    make_change(context_, invocation(name, "start"));
  }

  void set_enabled(const std::string& name, bool enabled) override {
    const bool is_debian = os::which("update-rc.d").has_value();
    // The first command makes the links if there are none; the second turns them on or off.
    make_change(context_,
                tool(is_debian ? Strings{"update-rc.d", name, "defaults"} : Strings{"chkconfig", "--add", name}));
    if ((boot_setting(name) == Boot::enabled) == enabled) return;
    make_change(context_, tool(is_debian ? Strings{"update-rc.d", name, enabled ? "enable" : "disable"}
                                         : Strings{"chkconfig", name, enabled ? "on" : "off"}));
  }

 private:
  static std::string script_of(const std::string& name) { return "/etc/init.d/" + name; }

  /// In the bare environment that a service gets at boot.
  static os::Command invocation(const std::string& name, const std::string& action) {
    os::Command command{.argv = {script_of(name), action},
                        .env = {{"PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}},
                        .clean_env = true,
                        .cwd = "/"};
    if (const auto language = os::get_env("LANG")) command.env.emplace_back("LANG", *language);
    return command;
  }

  const std::string& run_level() {
    struct RunLevel {
      std::string digit;
    };
    std::string& level = context_.cache<RunLevel>().digit;
    if (!level.empty()) return level;
    const Strings words = os::which("runlevel") ? split_words(ask({"runlevel"}).out) : Strings{};
    level = words.size() == 2 ? words[1] : os::which("update-rc.d") ? "2" : "3";
    return level;
  }
};

}  // namespace

std::unique_ptr<ServiceManager> make_sysv(Context& context) { return std::make_unique<SysV>(context); }

}  // namespace brine::modules
