BRINE_MODULE("kmod", declare_kmod)
