#pragma once

#include <cstdint>
#include <string>
#include <vector>

/// What a run spent its time on, for `salt-call --trace` and `--out=profile`.
namespace brine::os {

enum class Work : std::uint8_t { stage, state, template_file, command, request, python };

/// It ends up in a file that people pass around, so it may hold no secret.
struct WorkLabel {
  std::string name{};
  std::string detail{};
};

struct TimedWork {
  Work kind;
  WorkLabel label;
  int process;
  double start;  // seconds since the timeline began
  double seconds;
};

/// Keeps the work of this process, and of those that it forks, from now on. Call it before starting threads.
void start_timeline();
bool has_timeline();
/// What has ended so far, by its start. Work comes before the work that it encloses.
std::vector<TimedWork> read_timeline();

/// Puts its own lifetime on the timeline. Without one it does nothing, and does not call `describe` for the WorkLabel.
/// A command within a command is left out, so a caller that knows a better name than the program's can give it.
class Timed {
 public:
  template <class Describe>
  Timed(Work kind, const Describe& describe) : kind_(kind) {
    if (has_timeline()) begin(describe());
  }
  explicit Timed(const char* stage) : Timed(Work::stage, [stage] { return WorkLabel{stage}; }) {}
  Timed(const Timed&) = delete;
  Timed& operator=(const Timed&) = delete;
  ~Timed() {
    if (is_open_) end();
  }

 private:
  void begin(WorkLabel label);
  void end() noexcept;

  Work kind_;
  bool is_open_ = false;
  double start_ = 0;
  WorkLabel label_;
};

}  // namespace brine::os
