BRINE_MODULE("schedule", declare_schedule)
