BRINE_MODULE("host", declare_host)
BRINE_MODULE("hosts", declare_hosts)
