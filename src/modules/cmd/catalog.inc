BRINE_MODULE("cmd", declare_cmd_functions)
BRINE_MODULE("cmd", declare_cmd_states)
