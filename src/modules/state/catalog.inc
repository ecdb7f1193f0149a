BRINE_MODULE("state", declare_state)
BRINE_MODULE("state", declare_state_disabling)
BRINE_MODULE("state", declare_state_steering)
BRINE_MODULE("state", declare_state_undo)
