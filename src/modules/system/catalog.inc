BRINE_MODULE("system", declare_system)
