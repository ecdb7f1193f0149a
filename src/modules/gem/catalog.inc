BRINE_MODULE("gem", declare_gem)
