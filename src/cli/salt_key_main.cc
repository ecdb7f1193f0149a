#include <algorithm>
#include <array>
#include <cstdio>

#include "base/data.h"
#include "base/digest.h"
#include "base/fingerprint.h"
#include "base/text.h"
#include "cli/common_flags.h"
#include "client/key_changes.h"
#include "os/files.h"
#include "os/path.h"
#include "os/write.h"
#include "wire/key_files.h"

namespace brine::cli {
namespace {

using client::KeyChange;
using store::KeyState;

constexpr const char* examples = R"(  salt-key -L
  salt-key -f web1      (compare with: salt-call --local key.finger)
  salt-key -a 'web*'
  salt-key -y -d web1)";

const std::vector<KeyState> all_states(store::key_states.begin(), store::key_states.end());

class KeyCommand {
 public:
  KeyCommand() {
    line_.section("Actions (a GLOB may be several, separated by commas)");
    line_.option("-l,--list", "STATE", list_, "List the keys that are accepted, unaccepted, rejected, denied, or all");
    line_.flag(
        "-L,--list-all", [this] { list_ = "all"; }, "List all keys, which is also what happens without an action");
    add_action("-a,--accept", "-A,--accept-all", accept_, "Accept the pending keys");
    add_action("-r,--reject", "-R,--reject-all", reject_, "Reject the pending keys");
    add_action("-d,--delete", "-D,--delete-all", delete_, "Delete the keys");
    add_action("-p,--print", "-P,--print-all", print_, "Print the keys");
    add_action("-f,--finger", "-F,--finger-all", finger_, "Print the fingerprints of the keys");
    line_.flag("--include-accepted", include_accepted_, "Reject accepted keys too");
    line_.flag("--include-rejected", include_rejected_, "Accept rejected keys too");
    line_.flag("--include-denied", include_denied_, "Accept or reject denied keys too");
    line_.flag(
        "--include-all", [this] { include_accepted_ = include_rejected_ = true; }, "Both accepted and rejected keys");
    line_.flag("-y,--yes", confirmed_, "Do not ask");
    line_.flag("-q,--quiet", quiet_, "Print nothing");
    line_.section("New keys");
    line_.option("--gen-keys", "NAME", generate_, "Make NAME.pem and NAME.pub, to place on a minion in advance");
    line_.option("--gen-keys-dir", "FOLDER", folder_, "Where to put them; here without it");
    line_.option("--keysize", "BITS", bits_, "Their size; 2048 without it");
    line_.flag("--gen-signature", sign_,
               "Sign the master's key with its signing key, for `master_use_pubkey_signature`");
    line_.flag("--auto-create", create_signer_, "Make the signing key if there is none");
  }

  int run(const Strings& arguments) {
    if (const Strings words = line_.parse(arguments); !words.empty()) {
      line_.fail(
          fmt::format("'{}' follows no action. Quote a glob, so that the shell does not expand it", words.front()));
    }
    const std::array actions{list_, accept_, reject_, delete_, print_, finger_, generate_};
    if (std::count_if(actions.begin(), actions.end(), [](const auto& given) { return !given.empty(); }) > 1) {
      line_.fail("Give one action at a time");
    }
    if (!generate_.empty()) return generate();
    config_ = config_flags_.load(config::Role::master);
    printer_.configure(config_);
    if (sign_) return sign_master_key();
    keys_ = store::Keys::open(config_);
    if (!accept_.empty()) return change(KeyChange::accept, accept_, "accepted");
    if (!reject_.empty()) return change(KeyChange::reject, reject_, "rejected");
    if (!delete_.empty()) return change(KeyChange::remove, delete_, "deleted");
    if (!print_.empty()) return describe(print_, [](const std::string& pem) { return pem; });
    if (!finger_.empty())
      return describe(finger_, [this](const std::string& pem) { return fingerprint(pem, config_.text("hash_type")); });
    return list();
  }

 private:
  void add_action(const std::string& names, const std::string& all_names, std::string& glob, const std::string& help) {
    line_.option(names, "GLOB", glob, help + " that match");
    line_.flag(
        all_names, [&glob] { glob = "*"; }, help + ", all of them");
  }

  void say(const std::string& text) const {
    if (!quiet_) printer_.print_text(text);
  }

  void show(const Dict& sections) const {
    if (!quiet_) printer_.print(sections, "key");
  }

  int list() const {
    constexpr std::pair<std::string_view, KeyState> prefixes[] = {{"acc", KeyState::accepted},
                                                                  {"pre", KeyState::pending},
                                                                  {"un", KeyState::pending},
                                                                  {"rej", KeyState::rejected},
                                                                  {"den", KeyState::denied}};
    Dict sections;
    for (const auto& [prefix, state] : prefixes) {
      if (list_.empty() || list_ == "all" || list_.starts_with(prefix))
        sections.set(store::folder_name(state), keys_->list(state));
    }
    if (sections.empty())
      line_.fail(fmt::format("'{}' is none of accepted, unaccepted, rejected, denied and all", list_));
    show(sections);
    return 0;
  }

  int describe(const std::string& glob, const std::function<std::string(const std::string&)>& text_of) const {
    Dict sections;
    const auto own_key = os::read_file_if_exists(os::join_path(config_.text("pki_dir"), "master.pub"));
    if (own_key && glob_match(glob, "master.pub")) sections.set("local", Dict{{"master.pub", text_of(*own_key)}});
    sections.update(client::describe_keys(*keys_, client::match_keys(*keys_, comma_list(glob), all_states), text_of));
    show(sections);
    return 0;
  }

  bool confirm(bool by_default) const {
    if (confirmed_) return true;
    printer_.print_text(by_default ? "Proceed? [n/Y] " : "Proceed? [N/y] ");
    std::array<char, 64> typed{};
    if (std::fgets(typed.data(), typed.size(), stdin) == nullptr)
      throw Exit{1, "\nNobody answered; -y goes on without asking."};
    const std::string answer = to_lower(strip(typed.data()));
    return answer.empty() ? by_default : answer.starts_with('y');
  }

  int change(KeyChange change, const std::string& glob, std::string_view past) const {
    std::vector<KeyState> states{KeyState::pending};
    Strings names{"unaccepted"};
    const auto include = [&](bool wanted, KeyState state, const char* name) {
      if (wanted || change == KeyChange::remove) states.push_back(state);
      if (wanted) names.emplace_back(name);
    };
    include(include_accepted_ && change == KeyChange::reject, KeyState::accepted, "accepted");
    include(include_rejected_ && change == KeyChange::accept, KeyState::rejected, "rejected");
    include(include_denied_, KeyState::denied, "denied");

    const Dict matched = client::match_keys(*keys_, comma_list(glob), states);
    if (matched.empty()) {
      const std::string last = names.back();
      names.pop_back();
      say(fmt::format("The key glob '{}' does not match any {}{} keys.\n", glob,
                      names.empty() ? "" : join(names, ", ") + " or ", last));
      return 0;
    }
    say(fmt::format("The following keys are going to be {}:\n", past));
    show(matched);
    if (!confirm(change != KeyChange::remove)) return 0;
    client::change_keys(config_, *keys_, change, matched);
    for (const auto& [section, ids] : matched) {
      for (const std::string& id : to_strings(ids)) say(fmt::format("Key for minion {} {}.\n", id, past));
    }
    return 0;
  }

  int bits() const { return static_cast<int>(std::clamp<double>(bits_.value_or(wire::min_key_bits), 0, INT16_MAX)); }

  int generate() const {
    const std::string path = os::join_path(folder_, generate_ + ".pem");
    if (os::exists(path)) throw Error("{} exists already", path);
    wire::KeyPair::load_or_create(folder_, generate_, bits());
    return 0;
  }

  int sign_master_key() const {
    const std::string folder = config_.text("pki_dir");
    const std::string name = config_.text("master_sign_key_name");
    if (!create_signer_ && !os::exists(os::join_path(folder, name + ".pem")))
      throw Error("{} has no {}.pem; --auto-create makes one", folder, name);
    const auto signer = wire::KeyPair::load_or_create(folder, name, bits(), config_.text("signing_key_pass"));
    const auto hash = wire::parse_signing_name(config_.text("publish_signing_algorithm")).value_or(wire::Hash::sha1);
    const std::string path = os::join_path(folder, config_.text("master_pubkey_signature"));
    os::write_file(path,
                   base64_encode(signer.key.sign(os::read_file(os::join_path(folder, "master.pub")), hash)) + "\n");
    say(fmt::format("Wrote {}\n", path));
    return 0;
  }

  CommandLine line_{"salt-key", "[options]", "List, accept, reject and delete the keys of minions.", examples};
  ConfigFlags config_flags_{line_, false};
  Printer printer_{line_};
  config::Config config_;
  std::unique_ptr<store::Keys> keys_;
  std::string list_;
  std::string accept_;
  std::string reject_;
  std::string delete_;
  std::string print_;
  std::string finger_;
  std::string generate_;
  std::string folder_ = ".";
  std::optional<double> bits_;
  bool include_accepted_ = false;
  bool include_rejected_ = false;
  bool include_denied_ = false;
  bool confirmed_ = false;
  bool quiet_ = false;
  bool sign_ = false;
  bool create_signer_ = false;
};

int salt_key(const Strings& arguments) { return KeyCommand().run(arguments); }

}  // namespace
}  // namespace brine::cli

int main(int argc, char** argv) { return brine::cli::run_command(argc, argv, &brine::cli::salt_key); }
