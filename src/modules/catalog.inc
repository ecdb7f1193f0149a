// Every module: its name, and a function `void brine::modules::declare_x(Module&)` that declares some or all of it.
// They are listed because a static library would drop a file that registered itself and that nothing referred to.
BRINE_MODULE("cmd", declare_cmd_functions)
BRINE_MODULE("cmd", declare_cmd_states)
BRINE_MODULE("file", declare_file_directory)
BRINE_MODULE("file", declare_file_links)
BRINE_MODULE("file", declare_file_managed)
BRINE_MODULE("file", declare_file_paths)
BRINE_MODULE("file", declare_file_readers)
BRINE_MODULE("pkg", declare_pkg_functions)
BRINE_MODULE("pkg", declare_pkg_states)
BRINE_MODULE("service", declare_service_functions)
BRINE_MODULE("service", declare_service_states)
BRINE_MODULE("apache", declare_apache)
BRINE_MODULE("apache_site", declare_apache_site)
BRINE_MODULE("apache_conf", declare_apache_conf)
BRINE_MODULE("apache_module", declare_apache_module)
BRINE_MODULE("config", declare_config)
BRINE_MODULE("defaults", declare_defaults)
BRINE_MODULE("grains", declare_grains_functions)
BRINE_MODULE("grains", declare_grains_states)
BRINE_MODULE("hashutil", declare_hashutil)
BRINE_MODULE("log", declare_log)
BRINE_MODULE("match", declare_match)
BRINE_MODULE("pillar", declare_pillar)
BRINE_MODULE("slsutil", declare_slsutil)
BRINE_MODULE("slsutil", declare_slsutil_merging)
BRINE_MODULE("state", declare_state)
BRINE_MODULE("sys", declare_sys)
BRINE_MODULE("test", declare_test_functions)
BRINE_MODULE("test", declare_test_states)
BRINE_MODULE("cp", declare_cp)
BRINE_MODULE("postgres", declare_postgres)
BRINE_MODULE("cp", declare_cp_receive)
BRINE_MODULE("event", declare_event)
BRINE_MODULE("key", declare_key)
BRINE_MODULE("mine", declare_mine)
BRINE_MODULE("salt", declare_orchestration)
BRINE_MODULE("saltutil", declare_saltutil)
BRINE_MODULE("schedule", declare_schedule)
BRINE_MODULE("file", declare_file_backups)
BRINE_MODULE("file", declare_file_blocks)
BRINE_MODULE("file", declare_file_find)
BRINE_MODULE("file", declare_file_keyvalue)
BRINE_MODULE("file", declare_file_lines)
BRINE_MODULE("file", declare_file_patterns)
BRINE_MODULE("file", declare_file_recurse)
BRINE_MODULE("file", declare_file_serialize)
BRINE_MODULE("file", declare_file_writers)
BRINE_MODULE("group", declare_group)
BRINE_MODULE("user", declare_user_functions)
BRINE_MODULE("shadow", declare_shadow)
BRINE_MODULE("user", declare_user_states)
BRINE_MODULE("pkgrepo", declare_pkgrepo)
BRINE_MODULE("pkg", declare_pkg_repositories)
BRINE_MODULE("archive", declare_archive)
BRINE_MODULE("archive", declare_archive_functions)
BRINE_MODULE("ini", declare_ini)
BRINE_MODULE("cron", declare_cron)
BRINE_MODULE("host", declare_host)
BRINE_MODULE("hosts", declare_hosts)
BRINE_MODULE("sysctl", declare_sysctl)
BRINE_MODULE("mount", declare_mount)
BRINE_MODULE("timezone", declare_timezone)
BRINE_MODULE("locale", declare_locale)
BRINE_MODULE("alternatives", declare_alternatives)
BRINE_MODULE("environ", declare_environ)
BRINE_MODULE("git", declare_git_checkouts)
BRINE_MODULE("git", declare_git)
BRINE_MODULE("module", declare_module_states)
BRINE_MODULE("network", declare_network)
BRINE_MODULE("disk", declare_disk)
BRINE_MODULE("status", declare_status)
BRINE_MODULE("ssh_auth", declare_ssh_auth)
BRINE_MODULE("ssh", declare_ssh_authorized_keys)
BRINE_MODULE("ssh_known_hosts", declare_ssh_known_hosts)
BRINE_MODULE("publish", declare_publish)
BRINE_MODULE("state", declare_state_disabling)
BRINE_MODULE("dig", declare_dig)

// Languages

// Databases

// Firewalls

// Containers

// Certificates

// Waiting

// Disks and the kernel

// Other programs of the system

// Readers and helpers of templates
