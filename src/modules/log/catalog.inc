BRINE_MODULE("log", declare_log)
