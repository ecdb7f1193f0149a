BRINE_MODULE("event", declare_event)
BRINE_MODULE("event", declare_event_fire)
BRINE_MODULE("state", declare_state_event)
