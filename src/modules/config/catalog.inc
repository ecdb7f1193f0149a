BRINE_MODULE("config", declare_config)
BRINE_MODULE("sdb", declare_sdb)
