BRINE_MODULE("group", declare_group)
BRINE_MODULE("user", declare_user_functions)
BRINE_MODULE("shadow", declare_shadow)
BRINE_MODULE("user", declare_user_states)
