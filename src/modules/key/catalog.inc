BRINE_MODULE("key", declare_key)
