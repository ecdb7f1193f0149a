BRINE_MODULE("state", declare_state_undo)
