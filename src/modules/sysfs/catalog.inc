BRINE_MODULE("sysfs", declare_sysfs)
