BRINE_MODULE("loop", declare_loop)
