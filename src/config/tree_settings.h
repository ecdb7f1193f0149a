#pragma once

#include "config/setting.h"

namespace brine::config {

/// What both daemons take: roots, renderers, pillar and states.
inline constexpr Setting tree_table[] = {
    {"root_dir", Type::text, "/", "Put before the paths of keys, caches, sockets and logs."},
    {"default_include", Type::text, "null", "Pattern of further files to read; master.d or minion.d without it."},
    {"include", Type::any, "null", "A pattern, or a list of patterns, of further configuration files."},
    {"log_level", Type::text, "warning", "What is logged on standard error."},
    {"log_level_logfile", Type::text, "null", "What is logged in the log file; `log_level` without it."},
    {"hash_type", Type::text, "sha256", "The hash for served files and key fingerprints."},
    {"nodegroups", Type::map, "{}", "Named targets: a compound expression, a list of ids or a list of words."},

    {"file_roots", Type::map, "{base: [/srv/salt, /srv/spm/salt]}", "The folders of each state environment."},
    {"fileserver_backend", Type::any, "[roots]", "Where files come from. Only `roots` is supported."},
    {"fileserver_followsymlinks", Type::flag, "True", "Serve what symbolic links point to, outside the roots too."},
    {"fileserver_ignoresymlinks", Type::flag, "False", "Serve no symbolic links at all."},
    {"file_ignore_glob", Type::any, "null", "Patterns of paths under the roots that are not served."},
    {"file_ignore_regex", Type::any, "null", "Regular expressions of paths under the roots that are not served."},

    {"renderer", Type::text, "jinja|yaml", "The renderers for an SLS file without a `#!` line."},
    {"jinja_env", Type::map, "{}", "Jinja's options for managed files."},
    {"jinja_sls_env", Type::map, "{}", "Jinja's options for SLS files."},
    {"jinja_trim_blocks", Type::flag, "False", "The older way to set Jinja's `trim_blocks` everywhere."},
    {"jinja_lstrip_blocks", Type::flag, "False", "The older way to set Jinja's `lstrip_blocks` everywhere."},
    {"allow_undefined", Type::flag, "False", "Let undefined names print as nothing in templates."},
    {"gpg_decrypt_must_succeed", Type::flag, "True",
     "Fail on a message that `gpg` cannot decrypt, instead of keeping it."},
    {"gpg_keydir", Type::text, "null",
     "The keys of the `gpg` renderer; `gpgkeys` beside the configuration without it."},

    {"pillar_roots", Type::map, "{base: [/srv/pillar, /srv/spm/pillar]}", "The folders of each pillar environment."},
    {"pillarenv", Type::text, "null", "Use the pillar of this environment alone."},
    {"pillarenv_from_saltenv", Type::flag, "False", "Use the pillar environment that is named like the state one."},
    {"pillar_source_merging_strategy", Type::text, "smart", "smart, recurse, overwrite, list, aggregate or none."},
    {"pillar_merge_lists", Type::flag, "False", "Join lists when pillar files are merged, instead of replacing them."},
    {"pillar_includes_override_sls", Type::flag, "False", "Let included pillar files win over the including one."},
    {"pillar_safe_render_error", Type::flag, "True", "Keep the details of a pillar error in the master's log."},
    {"pillar_cache", Type::flag, "False", "Reuse each minion's compiled pillar."},
    {"pillar_cache_ttl", Type::number, "3600", "For how many seconds a cached pillar is reused."},
    {"pillar_cache_backend", Type::text, "memory", "Has no effect: the pillar cache is always in memory."},
    {"pillar_opts", Type::flag, "False", "Add the master's settings to each pillar, under `master`."},
    {"decrypt_pillar", Type::any, "[]", "Paths of the pillar whose PGP messages are decrypted after merging."},
    {"decrypt_pillar_delimiter", Type::text, "':'", "Separates the steps of those paths."},
    {"ext_pillar", Type::list, "[]", "External pillars, in order: `cmd_yaml`, `cmd_json` and `file_tree`."},
    {"ext_pillar_first", Type::flag, "False", "Lay the pillar files over the external pillars."},

    {"saltenv", Type::text, "null", "Use the states of this environment alone."},
    {"lock_saltenv", Type::flag, "False", "Refuse a `saltenv` argument that differs from the setting."},
    {"state_top", Type::text, "top.sls", "The path of the top file in the roots."},
    {"state_top_saltenv", Type::text, "null", "Read the top file of this environment alone."},
    {"top_file_merging_strategy", Type::text, "merge", "How several top files combine: merge, same or merge_all."},
    {"default_top", Type::text, "base", "Under `same`, whose top file serves an environment that has none."},
    {"env_order", Type::list, "[]", "The order in which the environments' top files are read."},
    {"state_auto_order", Type::flag, "True", "Run states in the order in which they are written."},
    {"state_events", Type::flag, "False", "Send an event to the master after each state."},
    {"state_aggregate", Type::any, "False", "Has no effect on results: each state runs by itself."},
    {"state_queue", Type::any, "False", "Wait for a running state run instead of refusing to start."},
    {"state_max_parallel", Type::integer, "0", "How many `parallel` states may run at once; 0 for any number."},
    {"failhard", Type::flag, "False", "End a state run at the first failure."},
    {"test", Type::flag, "False", "Make every state run a dry one, unless it is given `test=False`."},

    {"backup_mode", Type::text, "''", "`minion` keeps the old version of each file that a state replaces."},
    {"proxy_host", Type::text, "''", "The HTTP proxy for downloads."},
    {"proxy_port", Type::integer, "0", "Its port."},
    {"proxy_username", Type::text, "''", "The name with which to log in to it."},
    {"proxy_password", Type::text, "''", "The password for that."},
    {"no_proxy", Type::list, "[]", "Hosts that are reached without the proxy."},
    {"output", Type::text, "null", "The outputter, when --out is not given."},
    {"output_indent", Type::any, "null", "The indentation, when --out-indent is not given."},
    {"color", Type::flag, "True", "Colour the output on a terminal."},
    {"state_output", Type::text, "full", "How states print: full, terse, mixed or changes, each also with _id."},
    {"state_verbose", Type::flag, "True", "Also print the states that succeeded without changes."},
};

}  // namespace brine::config
