BRINE_MODULE("grains", declare_grains_functions)
BRINE_MODULE("grains", declare_grains_states)
