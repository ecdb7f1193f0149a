BRINE_MODULE("sys", declare_sys)
