#pragma once

#include <string>

#include "cli/common_flags.h"
#include "client/job_follower.h"

namespace brine::cli {

/// Shows the answers to one `salt` command, and counts them.
class ReturnReport {
 public:
  struct Options {
    bool together = false;  // --static
    bool hide_silent = false;
    bool summary = false;
    bool verbose = false;
    bool in_batch = false;       // each return comes with its `jid` and `retcode`, as in Salt
    bool changes_only = false;   // --output-diff
    bool documentation = false;  // the answers are those of sys.doc, and are merged
  };

  ReturnReport(const Printer& printer, client::Client& client, Options options)
      : printer_(printer), client_(client), options_(options) {}

  void add(const client::Answer& answer);
  /// For a minion that got no job.
  void add_absent(const client::Answer& answer);
  /// Prints what was held back, and the summary.
  void finish() const;
  bool has_failures() const { return !silent_.empty() || !failed_.empty(); }

 private:
  void explain(const client::Answer& answer);
  void print(const client::Answer& answer, const Value& value, std::string_view outputter) const;
  void print_summary() const;

  const Printer& printer_;
  client::Client& client_;
  const Options options_;
  Dict held_;
  std::string outputter_;
  std::size_t returned_ = 0;
  Strings silent_;
  Strings failed_;
};

}  // namespace brine::cli
