#pragma once

#include "function/registry.h"

/// The modules that manage the machine itself, for the catalog.
namespace brine::modules {

void declare_alternatives(Module& module);
void declare_apache(Module& module);
void declare_apache_conf(Module& module);
void declare_apache_module(Module& module);
void declare_apache_site(Module& module);
void declare_archive(Module& module);
void declare_cmd_functions(Module& module);
void declare_cmd_states(Module& module);
void declare_cron(Module& module);
void declare_disk(Module& module);
void declare_environ(Module& module);
void declare_file_blocks(Module& module);
void declare_file_directory(Module& module);
void declare_file_find(Module& module);
void declare_file_keyvalue(Module& module);
void declare_file_lines(Module& module);
void declare_file_links(Module& module);
void declare_file_managed(Module& module);
void declare_file_paths(Module& module);
void declare_file_patterns(Module& module);
void declare_file_readers(Module& module);
void declare_file_recurse(Module& module);
void declare_file_serialize(Module& module);
void declare_file_writers(Module& module);
void declare_git_functions(Module& module);
void declare_git_states(Module& module);
void declare_group(Module& module);
void declare_host(Module& module);
void declare_hosts(Module& module);
void declare_ini(Module& module);
void declare_locale(Module& module);
void declare_module_states(Module& module);
void declare_mount(Module& module);
void declare_network(Module& module);
void declare_pkg_functions(Module& module);
void declare_pkg_install_states(Module& module);
void declare_pkg_other_states(Module& module);
void declare_pkg_repo_functions(Module& module);
void declare_pkgrepo(Module& module);
void declare_service_functions(Module& module);
void declare_service_states(Module& module);
void declare_shadow(Module& module);
void declare_ssh_auth(Module& module);
void declare_ssh_key_functions(Module& module);
void declare_ssh_host_functions(Module& module);
void declare_ssh_known_hosts(Module& module);
void declare_status(Module& module);
void declare_sysctl(Module& module);
void declare_timezone(Module& module);
void declare_user_functions(Module& module);
void declare_user_states(Module& module);

}  // namespace brine::modules
