BRINE_MODULE("ssh_auth", declare_ssh_auth)
BRINE_MODULE("ssh", declare_ssh_authorized_keys)
BRINE_MODULE("ssh", declare_ssh_hosts)
BRINE_MODULE("ssh_known_hosts", declare_ssh_known_hosts)
