#include "config/settings.h"

namespace brine::config {

std::span<const Setting> minion_settings() {
  static constexpr Setting settings[] = {
      {"id", Type::text, "null", "The minion's name; without it, the `minion_id` file or the qualified host name."},
      {"append_domain", Type::text, "null", "A domain to add to the id."},
      {"minion_id_caching", Type::flag, "True", "Keep a detected id in the `minion_id` file, and read it from there."},
      {"minion_id_lowercase", Type::flag, "False", "Make a detected id lower case."},
      {"minion_id_remove_domain", Type::any, "False", "Drop this domain (True: any) from a detected id."},
      {"grains", Type::map, "{}", "Grains, over those of the grains file and those that are detected."},
      {"grains_deep_merge", Type::flag, "False", "Merge nested grains from different sources instead of replacing."},
      {"grains_blacklist", Type::list, "[]", "Patterns of detected grains to leave out."},
      {"enable_fqdns_grains", Type::flag, "False", "Has no effect: grains never wait for DNS."},
      {"file_client", Type::text, "remote", "`local` takes states and pillar from this machine's own roots."},
      {"pillar_mask_output", Type::flag, "False", "Hide pillar strings on the command line, unless `unmask=True`."},
      {"pillar_raise_on_missing", Type::flag, "False", "Make `pillar.get` fail for a missing key without a default."},
      {"master", Type::any, "salt", "The master's name or address."},
      {"master_port", Type::integer, "4506", "The master's request port."},
      {"pki_dir", Type::path, "/etc/salt/pki/minion", "The minion's keys, and the pinned key of its master."},
      {"cachedir", Type::path, "/var/cache/salt/minion", "Fetched files, locks and returns that wait to be sent."},
      {"sock_dir", Type::path, "/var/run/salt/minion", "The daemon's sockets."},
      {"pidfile", Type::path, "/var/run/salt-minion.pid", "Where the daemon writes its process id."},
      {"log_file", Type::path, "/var/log/salt/minion", "The daemon's log."},
  };
  return settings;
}

}  // namespace brine::config
