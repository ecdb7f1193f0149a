#include "modules/pkg/ppa.h"

#include <algorithm>
#include <memory>

#include "base/regex.h"
#include "formats/json.h"
#include "modules/pkg/apt_keys.h"
#include "modules/shared/packaged_tool.h"
#include "modules/shared/source.h"
#include "os/files.h"
#include "os/path.h"
#include "os/write.h"

namespace brine::modules {
namespace {

struct Ppa {
  std::string owner;
  std::string archive;

  explicit Ppa(const std::string& name) {
    static const Regex form(R"(ppa:~?([a-z0-9][a-z0-9+.-]*)(?:/(?:ubuntu/)?([a-z0-9][a-z0-9+.-]*))?)",
                            {.ignore_case = true});
    const auto match = form.full_match(name);
    if (!match) throw Error("'{}' is not of the form 'ppa:OWNER/ARCHIVE'", name);
    owner = (*match)[1];
    archive = (*match)[2].empty() ? "ppa" : (*match)[2];
  }

  std::string location(bool is_private) const {
    return fmt::format("{}ppa.launchpadcontent.net/{}/{}/ubuntu", is_private ? "private-" : "", owner, archive);
  }
  /// As apt-add-repository names its files.
  std::string file_stem() const { return fmt::format("{}-ubuntu-{}", owner, replace_all(archive, ".", "_")); }
  std::string keyring() const { return fmt::format("/etc/apt/keyrings/{}.gpg", file_stem()); }
  std::string credentials_file() const { return fmt::format("/etc/apt/auth.conf.d/{}.conf", file_stem()); }
};

/// Distributions that build on Ubuntu have names of their own for its releases.
std::string ubuntu_release(Context& context) {
  const Value& grains = context.grains();
  if (grains["os"] == Value("Ubuntu"))
    return (grains["lsb_distrib_codename"].truthy() ? grains["lsb_distrib_codename"] : grains["oscodename"]).str();
  const std::string release = os::read_file_if_exists("/etc/os-release").value_or("");
  if (const auto match = Regex(R"(^UBUNTU_CODENAME="?(\w+))", {.multiline = true}).search(release))
    return std::string((*match)[1]);
  throw Error("PPAs are built for Ubuntu; on {}, give `dist` the release of Ubuntu to use", grains["os"]);
}

void save_launchpad_key(Context& context, const Ppa& ppa) {
  const SourceFile request{
      .url = fmt::format("https://api.launchpad.net/devel/~{}/+archive/ubuntu/{}?ws.op=getSigningKeyData", ppa.owner,
                         ppa.archive),
      .skip_verify = true};
  const Value key = formats::parse_json(os::read_file(fetch_source(context, request)));
  forget_download(context, request);
  if (!key.is_string() || !contains(key.as_string(), "-----BEGIN PGP PUBLIC KEY"))
    throw Error("Launchpad has no signing key for {}/{}", ppa.owner, ppa.archive);
  save_keyring(ppa.keyring(), key.as_string());
}

/// Credentials go to a private file, since anybody may read the list of sources.
std::string credentials_entry(const Ppa& ppa, const std::string& credentials) {
  const Strings parts = split(credentials, ":", 1);
  if (parts.size() != 2 || split_words(credentials) != Strings{credentials})
    throw Error("ppa_auth must be USER:PASSWORD, without white space");
  return fmt::format("machine {} login {} password {}\n", ppa.location(true), parts[0], parts[1]);
}

bool gives_key(const RepositoryArgs& args) {
  return !args.keyid.empty() || !args.key_url.empty() || !args.key_text.empty();
}

/// apt-add-repository knows none of these settings.
bool is_plain(const RepositoryArgs& args) {
  return !gives_key(args) && !is_set(args.ppa_auth) && args.file.empty() && args.dist.empty() && !args.comps.truthy() &&
         !args.architectures.truthy() && args.signedby.empty() && args.comments.empty() &&
         args.wants_enabled().value_or(true);
}

void run_apt_add_repository(Context& context, const std::string& name) {
  os::Command command = tool({"apt-add-repository", "-y", name});
  command.env = {{"LC_ALL", "C.UTF-8"}};  // it prints the PPA's description
  if (const config::Config& config = context.config(); !config.text("proxy_host").empty()) {
    const std::string user = config.text("proxy_username");
    const std::string proxy =
        fmt::format("http://{}{}:{}", user.empty() ? "" : fmt::format("{}:{}@", user, config.text("proxy_password")),
                    config.text("proxy_host"), config.text("proxy_port"));
    command.env.insert(command.env.end(), {{"http_proxy", proxy}, {"https_proxy", proxy}});
  }
  make_change(context, command);
  const std::vector<AptEntry> entries = ppa_entries(name);
  if (entries.empty() || entries.front().source.disabled)
    throw Error("apt-add-repository reported no error, but {} is not among the sources", name);
}

void run_before(RepositoryChange& change, std::function<void()> first) {
  change.apply = [first = std::move(first), then = std::move(change.apply)] {
    first();
    if (then) then();
  };
}

}  // namespace

std::string ppa_name(const RepositoryArgs& args) {
  if (!is_set(args.ppa)) return args.name.starts_with("ppa:") ? args.name : "";
  return args.ppa.starts_with("ppa:") ? args.ppa : "ppa:" + args.ppa;
}

std::vector<AptEntry> ppa_entries(const std::string& name) {
  const Ppa ppa(name);
  const Regex address(fmt::format(R"(https?://(?:[^/]*@)?(?:private-)?ppa\.launchpad(?:content)?\.net/{}/{}/ubuntu/?)",
                                  Regex::escape(ppa.owner), Regex::escape(ppa.archive)));
  std::vector<AptEntry> entries = read_apt_sources();
  std::erase_if(entries, [&](const AptEntry& entry) { return !address.full_match(entry.source.uri); });
  std::stable_partition(entries.begin(), entries.end(), [](const AptEntry& entry) { return !entry.source.disabled; });
  return entries;
}

RepositoryChange configure_ppa(Context& context, const RepositoryArgs& args) {
  const std::string name = ppa_name(args);
  const Ppa ppa(name);
  const bool is_private = is_set(args.ppa_auth);
  const std::string suite = args.dist.empty() ? ubuntu_release(context) : args.dist;
  std::vector<AptEntry> found = ppa_entries(name);
  std::erase_if(found,
                [&](const AptEntry& entry) { return entry.source.type != "deb" || entry.source.suite != suite; });
  const bool is_new = found.empty();
  if (is_new && is_plain(args) && os::which("apt-add-repository"))
    return {{{"repo", name}}, [&context, name] { run_apt_add_repository(context, name); }};

  AptSource source{false, "deb", {}, "https://" + ppa.location(is_private), suite, {"main"}};
  if (!is_new) source.uri = found.front().source.uri;
  if (!is_new && !is_deb822(found.front().file)) source.options = found.front().source.options;
  if (is_new) source.options.set("signed-by", ppa.keyring());
  const bool needs_key = source.options.get("signed-by") == Value(ppa.keyring()) && args.signedby.empty() &&
                         !gives_key(args) && !os::exists(ppa.keyring());
  if (needs_key && is_private) throw Error("Private PPAs require a keyid to be specified: {}", name);

  const auto as_line = std::make_shared<RepositoryArgs>(args);
  as_line->ppa.clear();
  as_line->name = source.line();
  if (args.keyserver.empty()) as_line->keyserver = "keyserver.ubuntu.com";
  if (args.file.empty()) {
    as_line->file =
        is_new ? fmt::format("/etc/apt/sources.list.d/{}-{}.list", ppa.file_stem(), suite) : found.front().file;
  }
  RepositoryChange change = apt_repositories.configure(context, *as_line);
  if (change.apply) change.apply = [as_line, apply = std::move(change.apply)] { apply(); };
  if (change.changes.contains("repo")) change.changes.set("repo", name);
  if (needs_key) {
    if (!is_new) change.changes.set("key", ppa.keyring());
    run_before(change, [&context, ppa] { save_launchpad_key(context, ppa); });
  }
  if (!is_private || contains(source.uri, "@")) return change;
  const std::string entry = credentials_entry(ppa, args.ppa_auth);
  if (os::read_file_if_exists(ppa.credentials_file()) == entry) return change;
  if (!is_new) change.changes.set("credentials", ppa.credentials_file());
  run_before(change, [path = ppa.credentials_file(), entry] {
    os::make_directories(os::dir_name(path));
    os::write_file(path, entry, {.mode = 0600});
  });
  return change;
}

void forget_ppa(const RepositoryArgs& args) {
  const Ppa ppa(ppa_name(args));
  os::remove_file(ppa.credentials_file());
  if (!args.removes_ppa_key) return;
  os::remove_file(ppa.keyring());
  for (const char* separator : {"-ubuntu-", "_ubuntu_"}) {
    os::remove_file(
        fmt::format("/etc/apt/trusted.gpg.d/{}{}{}.gpg", ppa.owner, separator, replace_all(ppa.archive, ".", "_")));
  }
}

}  // namespace brine::modules
