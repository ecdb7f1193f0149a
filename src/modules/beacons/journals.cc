// The beacons that report what is added to a file: `log`, `wtmp` and `btmp`.

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utmp.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/data.h"
#include "base/regex.h"
#include "base/text.h"
#include "modules/beacons/built_in.h"
#include "modules/schedule/timetable.h"
#include "os/accounts.h"
#include "os/clock.h"
#include "os/descriptor.h"
#include "os/files.h"

namespace brine::beacons {
namespace {

constexpr std::size_t max_bytes_in_one_look = std::size_t{16} << 20;
constexpr std::size_t max_line_size = 64 << 10;

/// Follows a file by its name, from where it ended at first, also when it is rotated, emptied or made later.
class Tail {
 public:
  explicit Tail(std::string path) : path_(std::move(path)) {}

  /// What has been added, after what the caller has left in it. A file that starts anew drops such a rest.
  std::string& read() {
    const bool is_first = !std::exchange(has_started_, true);
    if (file_ && read_added() > 0) return unread_;
    const auto named = os::status(path_);
    if (!named || (file_ && named->inode == inode_)) return unread_;
    const os::FileStatus entry = os::link_status(path_).value_or(os::FileStatus());
    const int flags = O_RDONLY | O_NONBLOCK | O_CLOEXEC | (entry.is_symlink() ? 0 : O_NOFOLLOW);
    os::Descriptor file(::open(os::c_string(path_), flags));
    struct stat status {};
    if (!file || ::fstat(file.get(), &status) != 0) os::throw_errno("read", path_);
    if (!S_ISREG(status.st_mode)) throw Error("{} is not a regular file", path_);
    // Whoever owns a log's folder could otherwise have the lines of any file sent as events.
    if (entry.is_symlink() && entry.uid != 0 && entry.uid != os::current_uid() && entry.uid != status.st_uid)
      throw Error("{} is a link to a file that the link's owner does not own", path_);
    file_ = std::move(file);
    inode_ = status.st_ino;
    offset_ = is_first ? status.st_size : 0;
    unread_.clear();
    read_added();
    return unread_;
  }

 private:
  std::size_t read_added() {
    const off_t size = ::lseek(file_.get(), 0, SEEK_END);
    if (size < offset_) {
      offset_ = 0;
      unread_.clear();
    }
    std::string added(std::min<std::size_t>(std::max<off_t>(size - offset_, 0), max_bytes_in_one_look), '\0');
    const ssize_t count = ::pread(file_.get(), added.data(), added.size(), offset_);
    if (count < 0) os::throw_errno("read", path_);
    offset_ += count;
    unread_.append(added, 0, count);
    return count;
  }

  std::string path_;
  os::Descriptor file_;
  std::uint64_t inode_ = 0;
  off_t offset_ = 0;
  bool has_started_ = false;
  std::string unread_;
};

class Log : public Beacon {
 public:
  explicit Log(const Dict& options) : tail_(options.get("file").str()) {
    if (!options.get("file").is_string()) throw Error("it requires 'file'");
    for (const auto& [tag, rule] : table_of(options, "tags")) {
      if (!rule["regex"].truthy()) throw Error("the tag '{}' has no 'regex'", tag);
      rules_.emplace_back(tag.str(), Regex(rule["regex"].str()));
    }
  }

  bool follows() const override { return true; }

  List look(Context& /*context*/) override {
    std::string& text = tail_.read();
    std::size_t end = text.rfind('\n') + 1;  // a line that is half written waits for its end
    if (text.size() - end > max_line_size) end = text.size();
    const Strings lines = split_lines(std::string_view(text).substr(0, end));
    text.erase(0, end);
    List events;
    for (const std::string& raw : lines) {
      const std::string line = to_valid_utf8(std::string_view(raw).substr(0, max_line_size));
      for (const auto& [tag, pattern] : rules_) {
        try {
          if (pattern.match(line))
            events.emplace_back(Dict{{"tag", tag}, {"match", "yes"}, {"raw", line}, {"error", ""}});
        } catch (const Error&) {
          events.emplace_back(Dict{{"tag", tag}, {"match", "no"}, {"raw", ""}, {"error", "bad match"}});
        }
      }
    }
    return events;
  }

 private:
  Tail tail_;
  std::vector<std::pair<std::string, Regex>> rules_;
};

template <std::size_t size>
std::string text_of(const char (&field)[size]) {
  return to_valid_utf8({field, ::strnlen(field, size)});
}

bool is_in_time_range(const Value& rule) {
  const Value& range = rule["time_range"];
  return !range.truthy() || modules::TimeRange{range["start"], range["end"]}.holds(os::unix_time());
}

class Logins : public Beacon {
 public:
  /// With `follows_sessions`, each record says whether it is a login or a logout, and whose.
  Logins(const std::string& path, Dict options, bool follows_sessions)
      : tail_(path), options_(std::move(options)), follows_sessions_(follows_sessions) {
    is_in_time_range(options_.get("defaults"));  // so that a bad time is reported now
    for (const char* key : {"users", "groups"}) {
      if (!options_.get(key).truthy()) options_.set(key, Dict());
      for (const auto& [name, rule] : table_of(options_, key)) is_in_time_range(rule);
    }
  }

  bool follows() const override { return true; }

  List look(Context& /*context*/) override {
    std::string& bytes = tail_.read();
    List events;
    std::size_t offset = 0;
    for (; offset + sizeof(utmp) <= bytes.size(); offset += sizeof(utmp)) {
      utmp record{};
      std::memcpy(&record, bytes.data() + offset, sizeof record);
      Dict event = describe(record);
      if (is_wanted(event.get("user").str())) events.emplace_back(std::move(event));
    }
    bytes.erase(0, offset);
    return events;
  }

 private:
  Dict describe(const utmp& record) {
    const std::string line = text_of(record.ut_line);
    Dict event{{"type", record.ut_type},
               {"PID", record.ut_pid},
               {"line", line},
               {"inittab", text_of(record.ut_id)},
               {"user", text_of(record.ut_user)},
               {"hostname", text_of(record.ut_host)},
               {"exit_status", record.ut_exit.e_termination},
               {"session", record.ut_session},
               {"time", record.ut_tv.tv_sec},
               {"addr", record.ut_addr_v6[0]}};
    const auto is = [&](const char* action, int usual_type) {
      const Value& type = options_.get("ut_type")[action];
      return follows_sessions_ && event.get("type") == (type.is_none() ? Value(usual_type) : type);
    };
    if (is("login", USER_PROCESS)) {
      event.set("action", "login");
      users_by_line_.set(line, event.get("user"));
    } else if (is("logout", DEAD_PROCESS)) {
      event.set("action", "logout");
      if (users_by_line_.contains(line)) event.set("user", users_by_line_.get(line));
      users_by_line_.erase(line);
    }
    return event;
  }

  const Value* rule_for(const std::string& user) const {
    if (const Value* own = options_.get("users").as_dict().find(user)) return own;
    for (const auto& [name, rule] : options_.get("groups").as_dict()) {
      const auto group = os::find_group(name.str());
      if (group && contains(group->members, user)) return &rule;
    }
    return nullptr;
  }

  bool is_wanted(const std::string& user) const {
    const Value* rule = rule_for(user);
    if (rule == nullptr && (options_.get("users").truthy() || options_.get("groups").truthy())) return false;
    return is_in_time_range(rule != nullptr && (*rule)["time_range"].truthy() ? *rule : options_.get("defaults"));
  }

  Tail tail_;
  Dict options_;
  bool follows_sessions_;
  Dict users_by_line_;
};

}  // namespace

Made make_log(const Dict& options) { return std::make_unique<Log>(options); }
Made make_wtmp(const Dict& options) { return std::make_unique<Logins>("/var/log/wtmp", options, true); }
Made make_btmp(const Dict& options) { return std::make_unique<Logins>("/var/log/btmp", options, false); }

}  // namespace brine::beacons
