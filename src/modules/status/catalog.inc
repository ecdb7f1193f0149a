BRINE_MODULE("status", declare_status)
BRINE_MODULE("ps", declare_ps_processes)
BRINE_MODULE("ps", declare_ps_usage)
