BRINE_MODULE("module", declare_module_states)
