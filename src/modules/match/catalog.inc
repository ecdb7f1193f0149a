BRINE_MODULE("match", declare_match)
