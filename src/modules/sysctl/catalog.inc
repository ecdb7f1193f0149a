BRINE_MODULE("sysctl", declare_sysctl)
