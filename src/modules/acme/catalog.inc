BRINE_MODULE("acme", declare_acme)
