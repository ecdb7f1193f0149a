BRINE_MODULE("alternatives", declare_alternatives)
