#include "base/data.h"
#include "base/digest.h"
#include "base/text.h"
#include "cli/common_flags.h"
#include "cli/target_flags.h"
#include "function/job.h"
#include "os/files.h"
#include "os/path.h"

namespace brine::cli {
namespace {

constexpr const char* examples = R"(  salt-cp 'web*' motd /etc/motd
  salt-cp --chunked -G os:Debian site/ /var/www/)";

/// Without --chunked all files travel in one job, which every minion hears and the master keeps.
constexpr std::uint64_t max_whole_size = 16 << 20;
constexpr int max_depth = 64;

os::FileStatus source_status(const std::string& path) {
  const auto status = os::status(path);
  if (!status || !(status->is_file() || status->is_directory())) throw Error("{} is neither a file nor a folder", path);
  return *status;
}

class Copier {
 public:
  Copier(const config::Config& config, Job job, client::Patience patience)
      : client_(config),
        job_(std::move(job)),
        patience_(patience),
        chunk_size_(std::max<std::int64_t>(config.integer("salt_cp_chunk_size"), 1)) {}

  const Dict& results() const { return results_; }
  bool failed() const { return failed_; }

  void copy_whole(const Strings& sources, const std::string& destination) {
    Dict files;
    std::uint64_t size = 0;
    for (const std::string& source : sources) {
      const os::FileStatus status = source_status(source);
      size += status.size;
      if (status.is_directory() || size > max_whole_size)
        throw Error("{} is a folder or too large; use --chunked", source);
      files.set(os::join_path(os::current_directory(), source), Value::text_or_bytes(os::read_file(source)));
    }
    for (const auto& [id, answer] : run("cp.recv", {{"files", std::move(files)}, {"dest", destination}}))
      results_.set(id, answer.value);
  }

  void copy_chunked(const Strings& sources, const std::string& destination) {
    for (const std::string& source : sources) source_status(source);
    for (const std::string& source : sources) {
      const bool into_folder = sources.size() > 1 || destination.ends_with('/') || os::is_directory(source);
      const std::string name = os::base_name(os::normalize_path(os::join_path(os::current_directory(), source)));
      copy_tree(source, into_folder ? os::join_path(destination, name) : destination, 0);
    }
  }

 private:
  /// Later jobs go to those for which this one succeeded, so that no file is left with a hole in it.
  std::map<std::string, client::Answer> run(const std::string& function, Dict keywords) {
    if (!job_.target.truthy() && !results_.empty()) return {};
    job_.function = function;
    job_.arguments = to_job_arguments({.keywords = std::move(keywords)});
    client::JobFollower follower(client_, patience_);
    if (follower.start(job_).jid.empty()) exit_for_no_match(job_);
    std::map<std::string, client::Answer> answers = follower.collect();
    Strings going_on;
    for (const auto& [id, answer] : answers) {
      if (answer.is_silent()) tell_user(client::explain_silence(client_, answer));
      if (!answer.failed() && !answer.value.is_string()) going_on.push_back(id);
    }
    failed_ = failed_ || going_on.size() < answers.size();
    job_ = job_.for_minions(going_on);
    return answers;
  }

  void send_piece(const std::string& path, Dict keywords) {
    keywords.set("dest", path);
    for (const auto& [id, answer] : run("cp.recv_chunked", std::move(keywords))) {
      if (!results_.contains(id)) results_.set(id, Dict());
      results_.at(id).edit_dict().set(path, answer.value);
    }
  }

  void copy_tree(const std::string& source, const std::string& path, int depth) {
    if (depth > max_depth) throw Error("{} is more than {} folders deep; is there a loop of links?", source, max_depth);
    const os::FileStatus status = source_status(source);
    if (status.is_directory()) {
      const Strings names = os::list_directory(source);
      if (names.empty()) send_piece(path, {{"chunk", nullptr}});
      for (const std::string& name : names)
        copy_tree(os::join_path(source, name), os::join_path(path, name), depth + 1);
      return;
    }
    for (std::uint64_t offset = 0; offset == 0 || offset < status.size; offset += chunk_size_) {
      send_piece(path, {{"chunk", base64_encode(os::read_range(source, offset, chunk_size_))},
                        {"append", offset > 0},
                        {"compressed", false},
                        {"mode", status.mode}});
    }
  }

  client::Client client_;
  Job job_;
  const client::Patience patience_;
  const std::size_t chunk_size_;
  Dict results_;
  bool failed_ = false;
};

int salt_cp(const Strings& arguments) {
  CommandLine line("salt-cp", "[options] TARGET SOURCE... DESTINATION", "Copy files from the master to minions.",
                   examples);
  ConfigFlags config_flags(line);
  Printer printer(line);
  TargetFlags target_flags(line, false);
  bool chunked = false;
  line.section("Copy");
  line.flag("-C,--chunked", chunked, "Copy in pieces: for folders and large files. It keeps modes, and makes folders");
  line.flag(
      "-n,--no-compression", [] {}, "Pieces are never compressed");
  const Strings words = line.parse(arguments);
  if (words.size() < 3) line.fail("A target, a source and a destination are needed");
  const config::Config config = config_flags.load(config::Role::master);
  printer.configure(config);

  const Job job = target_flags.job(words.front());
  Copier copier(config, job, target_flags.patience(config));
  const Strings sources(words.begin() + 1, words.end() - 1);
  try {
    chunked ? copier.copy_chunked(sources, words.back()) : copier.copy_whole(sources, words.back());
  } catch (const client::TargetRefused& error) {
    exit_for_no_match(job, "The target cannot be used: " + error.message());
  }
  printer.print(copier.results());
  return copier.failed() ? 1 : 0;
}

}  // namespace
}  // namespace brine::cli

int main(int argc, char** argv) { return brine::cli::run_command(argc, argv, &brine::cli::salt_cp); }
